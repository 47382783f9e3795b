"""The templates of the review page. Whatever is put into one is escaped."""

import jinja2

from crossworld.imaging.geometry import CANVAS
from crossworld.records import LETTERS

pages = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
pages.globals |= {"LETTERS": LETTERS, "CANVAS": CANVAS}
