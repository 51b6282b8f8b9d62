"""To and from other people's detections: supervision's objects, and files of COCO results or in the MOT format."""

import importlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import Floats, PathLike, as_boxes, floats
from carshape.datasets.parsing import blaming, read_json, read_table
from carshape.errors import DatasetError
from carshape.fit import Fit


def _classes(fits: Sequence[Fit]) -> dict[str, Any]:
    return {
        "class_id": np.array([fit.kind_index for fit in fits], int),
        "data": {"class_name": np.array([fit.kind for fit in fits], str)},
    }


def to_detections(fits: Sequence[Fit]) -> Any:
    """A supervision.Detections. This and to_keypoints are all that needs that package."""
    boxes, ids = np.reshape([fit.box for fit in fits], (-1, 4)), [fit.track_id for fit in fits]
    return importlib.import_module("supervision").Detections(
        xyxy=np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]],
        confidence=np.array([fit.score for fit in fits], float),
        tracker_id=None if fits and set(ids) == {None} else np.array([-1 if own is None else own for own in ids], int),
        **_classes(fits),
    )


def to_keypoints(fits: Sequence[Fit]) -> Any:
    """A supervision.KeyPoints, in which a landmark that the view lacks is at 0, 0."""
    shape = len(fits), len(fits[0].names) if fits else 0
    points = np.nan_to_num(np.reshape([fit.points for fit in fits], (*shape, 2))).astype(np.float32)
    classes, confidence = _classes(fits), np.reshape([fit.confidence for fit in fits], shape).astype(np.float32)
    return importlib.import_module("supervision").KeyPoints(
        points, classes["class_id"], confidence, data=classes["data"]
    )


def from_detections(detections: Any) -> dict[str, Any]:
    """The `boxes` and `ids` of a supervision.Detections, as the arguments of Tracker.update."""
    return {"boxes": as_boxes(detections.xyxy, "xyxy"), "ids": detections.tracker_id}


def from_keypoints(keypoints: Any) -> Floats:
    """(n, K, 2) with NaN for the missing points, as a start for `align` or for a shape model."""
    points = np.asarray(keypoints.xy, float)
    return np.where((points == 0).all(axis=-1, keepdims=True), np.nan, points)


@dataclass
class Boxes:
    """One image's detections."""

    boxes: list[list[float]] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)


def read_detections(path: PathLike, threshold: float, box_format: str = "xywh") -> dict[str, Boxes]:
    """The boxes that score `threshold` or more, by `file_name` if the entries have one, else by `image_id` or frame."""
    found = defaultdict[str, Boxes](Boxes)
    with blaming(path):
        if Path(path).suffix.lower() == ".json":
            entries = read_json(Path(path))
            if not isinstance(entries, list):
                raise DatasetError("COCO results are a list of entries with image_id and bbox")
            rows = [
                (own.get("file_name") or own["image_id"], own.get("track_id"), own["bbox"], own.get("score", 1))
                for own in entries
            ]
        else:
            table = [row for _, row in read_table(Path(path)) if row[0][:1].isdigit()]
            values = [[float(cell) for cell in " ".join(row).split()] for row in table]
            rows = [(int(row[0]), int(row[1]), row[2:6], 1 if row[6:7] in ([], [-1]) else row[6]) for row in values]
        for key, number, box, score in rows:
            if score >= threshold:
                found[str(key)].boxes.append(as_boxes([floats("a box", box, 4)], box_format)[0].tolist())
                found[str(key)].ids.append(-1 if number is None else int(number))
    return dict(found)


def inside(boxes: Boxes, width: int, height: int) -> Boxes:
    """Without those that miss the image or are under a pixel, as a tracker's predictions can be."""
    kept = [
        n for n, (x, y, w, h) in enumerate(boxes.boxes) if min(w, h) >= 1 and -w < x < width - 1 and -h < y < height - 1
    ]
    return Boxes([boxes.boxes[n] for n in kept], [boxes.ids[n] for n in kept])
