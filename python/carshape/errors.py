"""Errors for files. Wrong arguments raise ValueError or TypeError."""


class Error(Exception):
    """The base of all carshape's own errors."""


class ModelError(Error):
    """A model file cannot be read."""


class DatasetError(Error):
    """Labels cannot be read, or cannot be trained on."""


class ImageError(Error):
    """A photo or a video cannot be read or written."""
