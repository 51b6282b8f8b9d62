"""Boxes that disagree with their points throughout a set, and the likely cause."""

import statistics
from collections import defaultdict
from contextlib import suppress

import numpy as np

from carshape import _core
from carshape._arguments import Flags, Floats, bounds
from carshape.datasets.dataset import Dataset, Item
from carshape.errors import ImageError

_MOST_CHECKED, _FEWEST = 300, 5
_MARGIN = 0.15  # of a box's size; a face detector's box leaves the jaw this far out


def _share_outside(points: Floats, boxes: Floats) -> float:
    starts, sides = boxes[:, None, :2], boxes[:, None, 2:]
    gaps: Floats = abs(points - starts - sides / 2)
    outside: Flags = gaps > (0.5 + _MARGIN) * sides.clip(1e-9)
    shares: Floats = outside.any(axis=2).sum(axis=1) / np.isfinite(points[..., 0]).sum(axis=1)
    return float(shares.mean())


def _agreement(spans: Floats, boxes: Floats) -> float:
    """The median overlap of the boxes with the points' own."""
    return statistics.median(
        _core.overlap(span, box) if min(box[2:]) > 0 else 0
        for span, box in zip(spans.tolist(), boxes.tolist(), strict=True)
    )


def _cause(items: list[Item], sizes: Floats) -> str | None:
    points, boxes = np.array([item.points for item in items]), np.array([item.box for item in items])
    spans, (starts, sides) = np.array([bounds(item.points) for item in items]), np.hsplit(boxes, 2)
    as_corners, as_given = np.c_[starts, sides - starts], _agreement(spans, boxes)
    if (as_corners[:, 2:] > 0).all() and _share_outside(points, as_corners) < 0.1:
        overrun = np.mean((starts + sides > 1.05 * sizes).any(axis=1))
        if overrun > 0.5 or _agreement(spans, as_corners) > max(0.4, 1.2 * as_given):
            return "they seem to be two corners, x1, y1, x2, y2, and should be x, y, width, height"
    if np.nanmax(points) <= 2 < np.median(sides):
        return "the points seem to be fractions, and should be in px"
    fills_image = np.median(spans[:, 2:] / sizes, axis=0).min() > 0.6
    if fills_image and np.median(spans[:, 2:] / sides, axis=0).min() > 1.15:
        return "the points seem to be fractions of their box, and should be fractions of the image"
    if _share_outside(points, boxes) < 0.3:
        return None
    readings = {
        "each box's top left corner seems to be written as its centre": np.c_[starts + sides / 2, sides],
        "each box's centre seems to be written as its top left corner": np.c_[starts - sides / 2, sides],
        "x and y seem to be exchanged": boxes[:, [1, 0, 3, 2]],
    }
    outside, cause = min((_share_outside(points, own), cause) for cause, own in readings.items())
    return "the points lie outside their boxes: " + (cause if outside < 0.1 else "are both in px of the same image?")


def box_fault(data: Dataset) -> str | None:
    """Each folder of photos is judged by itself, so that one faulty file among good ones shows."""
    folders = defaultdict(list)
    for item in data:
        folders[item.image_path and item.image_path.parent].append(item)
    for folder, items in [*((f, own) for f, own in folders.items() if len(own) >= 4 * _FEWEST), (None, data.items)]:
        sizes = {}
        for item in items[:: 1 + len(items) // _MOST_CHECKED]:
            with suppress(ImageError):
                sizes[item] = item.photo.stated_size or item.photo.size()
        if len(sizes) >= _FEWEST and (cause := _cause(list(sizes), np.array(list(sizes.values())))):
            return f"the boxes{f' of the photos in {folder}' if folder else ''} do not fit their points; {cause}"
    return None
