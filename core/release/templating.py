"""Filling in the templates of a release and its exports."""

import re
from functools import cache

import jinja2

from crossworld.release.manifest import NOT_KNOWN
from crossworld.text.counting import counted


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> jinja2.Environment:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), trim_blocks=True, keep_trailing_newline=True)
    pages.filters["counted"] = counted
    pages.filters["code"] = _code
    pages.filters["revision"] = _revision
    return pages


def _revision(revision: str) -> str:
    is_hash = re.fullmatch("[0-9a-f]{32,}", revision)
    return revision if revision == NOT_KNOWN else _code(revision[:12] if is_hash else revision)


def _code(name: str) -> str:
    """A name as Markdown code, in which nothing can end the span or its table cell."""
    return "`" + re.sub(r"[`|\s]", " ", name) + "`"
