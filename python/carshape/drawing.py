"""Pictures of fits. Seen points are green discs; filled-in ones are orange rings, joined by dashed lines."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from carshape import _core
from carshape._arguments import Box, Flags, Floats, Image, Numbers, bounds, floats
from carshape._opencv import cv2
from carshape.camera import Camera
from carshape.fit import Fit
from carshape.shape import ShapeFit

Colour = tuple[float, ...]
SEEN, FILLED_IN, WIRE, TRUTH = (80, 230, 60), (0, 150, 255), (255, 220, 90), (255, 80, 255)
WHITE, BLACK, RED = (255, 255, 255), (0, 0, 0), (50, 50, 240)
BOX, FRONT = (255, 170, 40), (60, 230, 255)
_LEAST_FOR_POINTS, _LEAST_FOR_WORDS = 48, 150  # a box's diagonal, in px
_FRONT_EDGES = [(0, 1), (1, 5), (5, 4), (4, 0)]
_OTHER_EDGES = [(2, 3), (3, 7), (7, 6), (6, 2), (1, 2), (0, 3), (4, 7), (5, 6)]
_BITS = 4  # of sub-pixel precision
_DASHES = np.linspace((1, 0), (0, 1), 12)  # the ends of six dashes, as blends of an edge's ends


def _fixed(points: Numbers) -> NDArray[np.int32]:
    scaled: Floats = np.multiply(points, 2**_BITS)
    return scaled.clip(-1e6, 1e6).round().astype(np.int32)


def lines(picture: Image, ends: Numbers, colour: Colour, thickness: int = 1) -> None:
    """`ends` is (n, 2, 2). Lines with an end that is NaN are left out."""
    pairs = np.reshape(ends, (-1, 2, 2))
    cv2.polylines(
        picture, list(_fixed(pairs[np.isfinite(pairs).all(axis=(1, 2))])), False, colour, thickness, cv2.LINE_AA, _BITS
    )


def rectangle(picture: Image, box: Numbers, thickness: int = 1) -> None:
    x, y, width, height = box
    corners: Floats = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], float)
    lines(picture, np.stack([corners, np.roll(corners, 1, axis=0)], axis=1), BOX, thickness)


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
    size = min(np.hypot(*bounds(points)[2:]), max(picture.shape))
    weight, dot = max(1, round(size / 350)), min(1, size / 220)  # a small object's points would else hide it
    pairs = np.array(list(skeleton), int).reshape(-1, 2)
    pairs = pairs[present[pairs].all(axis=1)]
    solid = seen[pairs].all(axis=1)
    lines(picture, points[pairs[solid]], WIRE, weight)
    lines(picture, (_DASHES @ points[pairs[~solid]]).reshape(-1, 2, 2), FILLED_IN, weight)
    discs(picture, points[present & seen], dot * (2 + 1.2 * weight), SEEN)
    discs(picture, points[present & ~seen], dot * (3 + 1.5 * weight), FILLED_IN, weight + (dot == 1))


def _label(fit: Fit, wordy: bool) -> str:
    words = [] if fit.track_id is None else [f"#{fit.track_id}"]
    words += [fit.view or fit.kind] if (wordy and fit.track_id is None) or fit.view is None else []
    if fit.pose and fit.pose.speed is not None:
        return " ".join([*words, f"{3.6 * fit.pose.speed:.0f} km/h"])
    if fit.pose and fit.pose.position is not None:
        return " ".join([*words, f"{np.linalg.norm(fit.pose.position):.1f} m"])
    return " ".join([*words, f"{fit.score:.2f}"] if wordy else words)


def draw(image: Image, fits: Fit | Iterable[Fit], *, labels: bool = True, cuboids: bool | None = None) -> Image:
    """A BGR copy of the image with each fit's wire frame, or its box if it is tiny or has no landmarks.

    `labels` adds track ids, views, and speeds, distances or scores. `cuboids` adds 3D boxes, whose fronts are yellow;
    by default those of the fits that were made with a camera.
    """
    picture, scale = colour_copy(image), max(0.4, image.shape[1] / 2400)
    ordered = sorted([fits] if isinstance(fits, Fit) else fits, key=lambda fit: fit.box[1] + fit.box[3])  # far first
    for fit in ordered:
        width, height = fit.box[2:]
        weight, has_points = (
            max(1, round(np.hypot(width, height) / 500)),
            fit.view and np.hypot(width, height) >= _LEAST_FOR_POINTS,
        )
        if fit.pose and (fit.pose.position is not None if cuboids is None else cuboids):
            lines(picture, fit.pose.projected_corners[_OTHER_EDGES], BOX, weight)
            lines(picture, fit.pose.projected_corners[_FRONT_EDGES], FRONT, weight)
        elif not has_points:
            rectangle(picture, fit.box, weight)
        if has_points:
            wire_frame(picture, fit.points, fit.skeleton, fit.inliers)
    taken: list[Box] = []
    for fit in reversed(ordered) if labels else []:  # where two labels would collide, the nearer object's stays
        text = _label(fit, np.hypot(*fit.box[2:]) >= _LEAST_FOR_WORDS)
        place = fit.box[0], fit.box[1] - 36 * scale, 19 * scale * len(text), 36 * scale
        if text and not any(_core.overlap(place, other) for other in taken):
            caption(picture, text, fit.box[:2], scale)
            taken.append(place)
    return picture


def birds_eye(fits: Iterable[Fit], camera: Camera, size: tuple[int, int] = (240, 320), reach: float = 60) -> Image:
    """The footprints from above, out to `reach` metres, with a line every 10 m. The camera is at the bottom."""
    picture, scale = np.full((size[1], size[0], 3), 45, np.uint8), (size[1] - 10) / reach

    def place(points: Numbers) -> Floats:
        placed: Floats = np.multiply(points, (scale, -scale))
        placed += (size[0] / 2, size[1] - 6)
        return placed

    marks = np.arange(-10 * (reach // 10), reach + 1, 10)
    lines(
        picture,
        place([[(-reach, mark), (reach, mark)] for mark in marks] + [[(mark, 0), (mark, reach)] for mark in marks]),
        (75, 75, 75),
    )
    discs(picture, place([(0, 0)]), 4, WHITE)
    for fit in fits:
        if fit.pose and fit.pose.corners is not None:
            footprint = place((fit.pose.corners[:4] @ camera.road_axes.T)[:, :2])
            lines(picture, footprint[[(1, 2), (2, 3), (3, 0)]], BOX)
            lines(picture, footprint[[(0, 1)]], FRONT, 2)
    caption(picture, "10 m grid", (0, size[1]), 0.35)
    return picture


def draw_road(image: Image, camera: Camera) -> Image:
    """The horizon, and a grid on the road with a line every metre and a brighter one every five."""
    picture, camera = colour_copy(image), camera.for_image(image.shape[1], image.shape[0])
    reach, faint = 5 * min(40, max(5, round(1.6 * (camera.height or 1)))), picture.copy()
    steps = np.arange(-reach, reach + 0.1, 0.5)  # a lens bends the lines
    for metre in range(-reach, reach + 1):
        for path in np.c_[steps, steps * 0 + metre], np.c_[steps * 0 + metre, steps]:
            pixels = camera.road_to_image(path)
            lines(
                faint if metre % 5 else picture,
                np.stack([pixels[:-1], pixels[1:]], axis=1),
                WHITE if metre % 5 else FRONT,
            )
    picture = np.asarray(cv2.addWeighted(picture, 0.7, faint, 0.3, 0), np.uint8)
    turn = np.linspace(-np.pi, np.pi, 181)
    horizon = camera.road_to_image(1e7 * np.c_[np.sin(turn), np.cos(turn)])
    lines(picture, np.stack([horizon[:-1], horizon[1:]], axis=1), RED, 2)
    return picture


def draw_traffic(image: Image, fits: Sequence[Fit], camera: Camera | None) -> Image:
    """`draw`, with a bird's-eye inset if there is a camera."""
    picture, height = draw(image, fits), int(0.45 * image.shape[0])
    if camera and 60 <= height < image.shape[1] / 2:
        picture[:height, : 3 * height // 4] = birds_eye(fits, camera, (3 * height // 4, height))
    return picture


def draw_consensus(image: Image, observed: Numbers, fit: ShapeFit, edges: Iterable[Sequence[int]]) -> Image:
    """Figure 5. The winning subset is red, added inliers white and outliers black; grey frames are other hypotheses."""
    picture, points = colour_copy(image), floats("observed", observed, len(fit.points), 2)
    pairs, faint = np.array(list(edges), int).reshape(-1, 2), picture.copy()
    lines(faint, fit.hypotheses[:, pairs].reshape(-1, 2, 2), (200, 200, 200))
    picture[:] = picture // 2 + faint // 2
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
