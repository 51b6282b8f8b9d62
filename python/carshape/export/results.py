"""Fits as COCO results and as tables."""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import Floats, PathLike
from carshape._files import write
from carshape.fit import Fit, Pose


@dataclass(frozen=True)
class PhotoFits:
    """What was found in one photo."""

    path: Path
    size: tuple[int, int]
    """Width and height."""
    fits: Sequence[Fit]


def keypoints(fit: Fit, third: Floats) -> list[float]:
    """x, y and a third value for each landmark; zeros for those that the view lacks."""
    return list(np.where(np.isnan(fit.points[:, :1]), 0, np.c_[fit.points.round(3), third]).ravel().tolist())


def _pose_entry(pose: Pose) -> dict[str, Any]:
    names = (
        "azimuth",
        "elevation",
        "roll",
        "confidence",
        "rotation",
        "position",
        "size",
        "covariance",
        "ground",
        "heading",
        "velocity",
        "speed",
    )
    return {name: np.round(value, 5).tolist() for name in names if (value := getattr(pose, name)) is not None}


def coco_result(fit: Fit, **fields: Any) -> dict[str, Any]:
    """One entry of a COCO results list, with confidences as the third values. `fields` adds `image_id` and the like."""
    box = [round(value, 3) for value in fit.box]
    entry = {
        "category_id": fit.kind_index + 1,
        "kind": fit.kind,
        "keypoints": keypoints(fit, fit.confidence.round(6)),
        "inliers": fit.inliers.tolist(),
    }
    more = ({} if fit.track_id is None else {"track_id": fit.track_id}) | (
        {"pose": _pose_entry(fit.pose)} if fit.pose else {}
    )
    return entry | {"bbox": box, "score": round(fit.score, 9), "view": fit.view} | more | fields


def coco_results(photos: Iterable[PhotoFits]) -> str:
    """Images are numbered from 1, in order, as `write_coco_labels` numbers them."""
    return json.dumps(
        [
            coco_result(fit, image_id=n, file_name=str(photo.path))
            for n, photo in enumerate(photos, 1)
            for fit in photo.fits
        ]
    )


def write_coco_results(path: PathLike, photos: Iterable[PhotoFits]) -> None:
    write(path, coco_results(photos))


def as_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")) else value


OBJECT_COLUMNS = (
    *("kind", "box_x", "box_y", "box_width", "box_height", "azimuth", "elevation", "roll", "pose_confidence"),
    *(
        "position_x",
        "position_y",
        "position_z",
        "length",
        "width",
        "height",
        "ground_x",
        "ground_y",
        "heading",
        "speed",
    ),
)


def number_cells(*values: float | None) -> list[str]:
    return ["" if value is None or math.isnan(value) else f"{value:.3f}" for value in values]


def object_cells(fit: Fit) -> list[str]:
    """Under OBJECT_COLUMNS."""
    numbers: list[float | None] = [*fit.box]
    if pose := fit.pose:
        numbers += [pose.azimuth, pose.elevation, pose.roll, pose.confidence]
        for values, length in (pose.position, 3), (pose.size, 3), (pose.ground, 2):
            numbers += [None] * length if values is None else values.tolist()
        numbers += [pose.heading, pose.speed]
    return [as_text(fit.kind), *number_cells(*numbers, *[None] * (len(OBJECT_COLUMNS) - 1 - len(numbers)))]


def landmark_table(photos: Iterable[PhotoFits]) -> str:
    """One row for each landmark that was placed, and one without a landmark for an object that has none."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["image", "object", "view", "score", "landmark", "x", "y", "confidence", "inlier", *OBJECT_COLUMNS])
    for photo in photos:
        for n, fit in enumerate(photo.fits, 1):
            first, last = [as_text(str(photo.path)), n, as_text(fit.view or ""), f"{fit.score:.4f}"], object_cells(fit)
            landmarks = zip(fit.names, fit.points.tolist(), fit.confidence.tolist(), fit.inliers.tolist(), strict=True)
            rows = [
                [as_text(name), *number_cells(*point), f"{chance:.4f}", int(inlier)]
                for name, point, chance, inlier in landmarks
                if chance > 0
            ]
            table.writerows([*first, *row, *last] for row in rows or [[""] * 5])
    return text.getvalue()


def write_csv(path: PathLike, photos: Iterable[PhotoFits]) -> None:
    write(path, landmark_table(photos))
