"""The templates of all HTML pages. Whatever is put into one is escaped."""

import jinja2

from crossworld.imaging.geometry import CANVAS
from crossworld.records import LETTERS
from crossworld.text.counting import counted

pages = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
pages.globals |= {"LETTERS": LETTERS, "CANVAS": CANVAS}
pages.filters |= {
    "number": "{:,}".format,
    "counted": counted,
    "percent": "{:.0%}".format,
    "length_of": "{:.2%}".format,  # for CSS
}
