"""Pictures of fits. Seen points are green discs; filled-in ones are orange rings, joined by dashed lines."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from carshape import _core
from carshape._arguments import Flags, Floats, Image, Numbers, bounds, floats
from carshape._opencv import cv2
from carshape.fit import Fit
from carshape.shape import ShapeFit

Colour = tuple[float, ...]
SEEN, FILLED_IN, WIRE, TRUTH = (80, 230, 60), (0, 150, 255), (255, 220, 90), (255, 80, 255)
WHITE, BLACK, RED = (255, 255, 255), (0, 0, 0), (50, 50, 240)
_BITS = 4  # of sub-pixel precision
_DASHES = np.linspace((1, 0), (0, 1), 12)  # the ends of six dashes, as blends of an edge's ends


def _fixed(points: Numbers) -> NDArray[np.int32]:
    return np.asarray(np.rint(np.multiply(points, 2**_BITS).clip(-1e6, 1e6)), np.int32)


def lines(picture: Image, ends: Numbers, colour: Colour, thickness: int = 1) -> None:
    """`ends` is (n, 2, 2)."""
    cv2.polylines(picture, list(_fixed(ends)), False, colour, thickness, cv2.LINE_AA, _BITS)


def discs(picture: Image, centres: Numbers, radius: float, colour: Colour, thickness: int = cv2.FILLED) -> None:
    for centre in _fixed(centres).tolist():
        cv2.circle(picture, centre, round(radius * 2**_BITS), colour, thickness, cv2.LINE_AA, _BITS)


def caption(picture: Image, text: str, corner: tuple[float, float], scale: float = 0.45) -> None:
    """White on black, with its bottom left at `corner` but inside the picture."""
    (width, height), drop = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x, y = (
        int(np.clip(corner[0], 0, max(0, picture.shape[1] - width - 4))),
        int(np.clip(corner[1], height + drop + 2, picture.shape[0])),
    )
    cv2.rectangle(picture, (x, y - height - drop - 2), (x + width + 4, y), BLACK, cv2.FILLED)
    cv2.putText(picture, text, (x + 2, y - drop), cv2.FONT_HERSHEY_SIMPLEX, scale, WHITE, 1, cv2.LINE_AA)


def colour_copy(image: Image) -> Image:
    _core.check_image(image)
    return np.array(image[..., :3], order="C") if image.ndim == 3 and image.shape[2] > 1 else np.dstack([image] * 3)


def wire_frame(picture: Image, points: Floats, skeleton: Iterable[Sequence[int]], seen: Flags) -> None:
    present = np.isfinite(points[:, 0] + points[:, 1])
    if not present.any():
        return
    weight = max(1, round(min(np.hypot(*bounds(points)[2:]), max(picture.shape)) / 350))
    pairs = np.array(list(skeleton), int).reshape(-1, 2)
    pairs = pairs[present[pairs].all(axis=1)]
    solid = seen[pairs].all(axis=1)
    lines(picture, points[pairs[solid]], WIRE, weight)
    lines(picture, (_DASHES @ points[pairs[~solid]]).reshape(-1, 2, 2), FILLED_IN, weight)
    discs(picture, points[present & seen], 2 + 1.2 * weight, SEEN)
    discs(picture, points[present & ~seen], 3 + 1.5 * weight, FILLED_IN, weight + 1)


def draw(image: Image, fits: Fit | Iterable[Fit], *, labels: bool = True) -> Image:
    """A BGR copy of the image with each fit's wire frame, and with `labels` its track id, view and score."""
    picture = colour_copy(image)
    for fit in [fits] if isinstance(fits, Fit) else fits:
        wire_frame(picture, fit.points, fit.skeleton, fit.inliers)
        if labels:
            track = "" if fit.track_id is None else f"#{fit.track_id} "
            caption(picture, f"{track}{fit.view} {fit.score:.2f}", fit.box[:2], max(0.45, picture.shape[1] / 2400))
    return picture


def draw_consensus(image: Image, observed: Numbers, fit: ShapeFit, edges: Iterable[Sequence[int]]) -> Image:
    """Figure 5. The winning subset is red, added inliers white and outliers black; grey frames are other hypotheses."""
    picture, points = colour_copy(image), floats("observed", observed, len(fit.points), 2)
    pairs, faint = np.array(list(edges), int).reshape(-1, 2), picture.copy()
    lines(faint, fit.hypotheses[:, pairs].reshape(-1, 2, 2), (200, 200, 200))
    picture = picture // 2 + faint // 2
    lines(picture, fit.points[pairs], SEEN, 2)
    for k in np.flatnonzero(np.isfinite(points).all(axis=1)):
        discs(picture, points[[k]], 6, BLACK if fit.inliers[k] else WHITE)
        discs(picture, points[[k]], 4.5, RED if fit.subset[k] else WHITE if fit.inliers[k] else BLACK)
    return picture


def draw_ellipses(image: Image, points: Floats, covariance: Floats, *, deviations: float = 2) -> Image:
    """Figure 2: each point with its covariance."""
    picture = colour_copy(image)
    turn = np.linspace(0, 2 * np.pi, 33)
    for k in np.flatnonzero(np.isfinite(points).all(axis=1)):
        ring = points[k] + deviations * np.c_[np.cos(turn), np.sin(turn)] @ np.linalg.cholesky(covariance[k]).T
        lines(picture, np.stack([ring[:-1], ring[1:]], axis=1), FILLED_IN)
        discs(picture, points[[k]], 2.5, FILLED_IN)
    return picture


def close_up(image: Image, box: Numbers, size: tuple[int, int] = (300, 220)) -> tuple[Image, float, Floats]:
    """The region around a box at a set size, with the scale and the shift that take points there."""
    x, y, width, height = box
    scale = 0.8 * min(size[0] / width, size[1] / height)
    shift = np.array(size) / 2 - scale * np.array([x + width / 2, y + height / 2])
    step = max(1, int(0.5 / scale))
    matrix = np.c_[np.eye(2) * scale * step, shift]
    return np.asarray(cv2.warpAffine(colour_copy(image[::step, ::step]), matrix, size), np.uint8), scale, shift


def contact_sheet(pictures: Sequence[Image], columns: int = 5) -> Image:
    """Pictures of one size, in rows."""
    columns = min(columns, len(pictures))
    padded = [*pictures, *[np.zeros_like(pictures[0])] * (-len(pictures) % columns)]
    return np.vstack([np.hstack(padded[i : i + columns]) for i in range(0, len(padded), columns)])
