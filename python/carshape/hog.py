"""Histograms of oriented gradients, as in section 5.2 of the robust shape model paper."""

from carshape import _core
from carshape._arguments import Floats, Image, Numbers, floats


def blocks(image: Image, *, cell: int = 8, block: int = 2, bins: int = 9) -> Floats:
    """L2-Hys blocks, one cell apart: (rows, columns, block * block * bins), by cell row, cell column and bin."""
    return _core.hog_blocks(image, cell, block, bins)


def descriptors(image: Image, points: Numbers) -> Image:
    """The 576 values of the 40 x 40 patch at each point: (n, 576) uint8, in units of 1 / 512."""
    return _core.hog_descriptors(image, floats("points", points, None, 2))
