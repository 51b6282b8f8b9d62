"""Errors for files. Wrong arguments raise ValueError or TypeError."""

from collections.abc import Sequence


class Error(Exception):
    """The base of all carshape's own errors."""


class ModelError(Error):
    """A model file cannot be read."""


class DatasetError(Error):
    """Labels cannot be read, or cannot be trained on."""


class ImageError(Error):
    """A photo or a video cannot be read or written."""


class CameraError(Error):
    """A camera file cannot be read, or frames cannot fix a camera."""


def listing(heading: str, entries: Sequence[object], most: int = 50) -> str:
    """A message with an indented line for each of the first entries."""
    more = [f"and {len(entries) - most} more"] if len(entries) > most else []
    return "\n  ".join([heading, *map(str, entries[:most]), *more])


def printable(text: object) -> str:
    """With control characters escaped, since names come from users' files."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))
