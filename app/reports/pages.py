"""The templates of the reports."""

from crossworld.app.templating import html_templates
from crossworld.imaging.geometry import CANVAS
from crossworld.text.counting import counted

pages = html_templates(__package__)
pages.globals["CANVAS"] = CANVAS
pages.filters |= {
    "counted": counted,
    "percent": "{:.0%}".format,
    "length_of": "{:.2%}".format,  # for CSS
}
