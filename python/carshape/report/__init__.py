"""An evaluation as one self-contained HTML page."""

from carshape.report.sections import page

__all__ = ["page"]
