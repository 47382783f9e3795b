"""What the reports' and the review's HTML templates have in common."""

import jinja2

from crossworld.records import LETTERS


def html_templates(package: str) -> jinja2.Environment:
    """The templates in a package's folder `templates`. Whatever is put into one is escaped."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["LETTERS"] = LETTERS
    templates.filters["number"] = "{:,}".format
    return templates
