"""The errors that stop a command. What costs one item only is a `reasons.Stop`."""

from pydantic import ValidationError


class CrossworldError(Exception):
    """Something the user can put right. Commands print the message and exit 2."""


class InputError(CrossworldError):
    """A file, a folder or a setting cannot be used."""


class ImageError(InputError):
    """An image cannot be used."""


class ModelError(CrossworldError):
    """A model cannot be had, loaded or run."""


def explain(error: ValidationError) -> str:
    """Pydantic's findings on one line, each behind the name of its field."""
    findings = ((".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors())
    return "; ".join(f"{field}: {message}" if field else message for field, message in findings)
