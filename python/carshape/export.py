"""Fits as files that other tools read. Labels written here are model-labelled: correct them before trusting them."""

import csv
import io
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import Floats, PathLike
from carshape._files import replacing, unique_names, write
from carshape.fit import Fit
from carshape.model import Model


@dataclass(frozen=True)
class PhotoFits:
    """What was found in one photo."""

    path: Path
    size: tuple[int, int]
    """Width and height."""
    fits: Sequence[Fit]


def _rows(fit: Fit, third: Floats) -> list[float]:
    """x, y and a third value for each landmark; zeros for those that the view lacks."""
    return list(np.where(np.isnan(fit.points[:, :1]), 0, np.c_[fit.points.round(3), third]).ravel().tolist())


def coco_result(fit: Fit, **fields: Any) -> dict[str, Any]:
    """One entry of a COCO results list, with confidences as the third values. `fields` adds `image_id` and the like."""
    box = [round(value, 3) for value in fit.box]
    track = {} if fit.track_id is None else {"track_id": fit.track_id}
    entry = {"category_id": 1, "keypoints": _rows(fit, fit.confidence.round(6)), "inliers": fit.inliers.tolist()}
    return entry | {"bbox": box, "score": round(fit.score, 9), "view": fit.view} | track | fields


def write_coco_results(path: PathLike, photos: Iterable[PhotoFits]) -> None:
    """Images are numbered from 1, in order, as `write_coco_labels` numbers them."""
    write(
        path,
        json.dumps(
            [
                coco_result(fit, image_id=n, file_name=str(photo.path))
                for n, photo in enumerate(photos, 1)
                for fit in photo.fits
            ]
        ),
    )


def write_coco_labels(path: PathLike, model: Model, photos: Iterable[PhotoFits]) -> None:
    """A COCO keypoints data set, to correct in an annotation tool. Filled-in points are flagged hidden."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for n, photo in enumerate(photos, 1):
        name = Path(os.path.relpath(photo.path.resolve(), Path(path).resolve().parent)).as_posix()
        images.append({"id": n, "file_name": name, "width": photo.size[0], "height": photo.size[1]})
        for fit in photo.fits:
            keypoints = [int(value) if i % 3 == 2 else value for i, value in enumerate(_rows(fit, 1.0 + fit.inliers))]
            extent = {
                "area": fit.box[2] * fit.box[3],
                "iscrowd": 0,
                "num_keypoints": int(np.isfinite(fit.points[:, 0]).sum()),
            }
            annotations.append(coco_result(fit, id=len(annotations) + 1, image_id=n, keypoints=keypoints, **extent))
    category = {
        "id": 1,
        "name": "object",
        "keypoints": model.names,
        "skeleton": [[a + 1, b + 1] for a, b in model.skeleton],
    }
    info = {"description": "Model-labelled by carshape."}
    write(path, json.dumps({"info": info, "categories": [category], "images": images, "annotations": annotations}))


def write_yolo(folder: PathLike, model: Model, photos: Sequence[PhotoFits]) -> None:
    """A YOLO pose data set, with copies of the photos. The folder must be new or empty, as labels may be corrected."""
    import yaml

    root = Path(folder)
    if root.exists() and any(root.iterdir()):
        raise FileExistsError(f"{root} is not empty; give a new folder, so that no corrected label is lost")
    for photo, name in zip(photos, unique_names([photo.path for photo in photos]), strict=True):
        lines = []
        for fit in photo.fits:
            low, high = np.clip(np.array([fit.box[:2], np.add(fit.box[:2], fit.box[2:])]) / photo.size, 0, 1)
            points = fit.points / photo.size
            inside = ((points >= 0) & (points <= 1)).all(axis=1, keepdims=True)  # the format has no place for others
            values = np.r_[(low + high) / 2, high - low, np.where(inside, np.c_[points, 1 + fit.inliers], 0).ravel()]
            lines.append(" ".join(["0", *(f"{value:.6g}" for value in values)]) + "\n")
        write((root / "labels" / "train" / name).with_suffix(".txt"), "".join(lines))
        with replacing(root / "images" / "train" / name) as draft:
            shutil.copyfile(photo.path, draft)
    settings = {
        "train": "images/train",
        "val": "images/train",
        "kpt_shape": [len(model.names), 3],
        "names": {0: "object"},
        "kpt_names": {0: model.names},
    }
    mirror = model._core.mirror()
    flips = {"flip_idx": mirror} if mirror != sorted(mirror) else {}
    write(root / "data.yaml", yaml.safe_dump(settings | flips, allow_unicode=True, default_flow_style=None))


def _as_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")) else value


def write_csv(path: PathLike, photos: Iterable[PhotoFits]) -> None:
    """One row for each landmark that was placed."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["image", "object", "view", "score", "landmark", "x", "y", "confidence", "inlier"])
    for photo in photos:
        for n, fit in enumerate(photo.fits, 1):
            common = [_as_text(str(photo.path)), n, _as_text(fit.view), f"{fit.score:.4f}"]
            for name, (x, y), confidence, inlier in zip(
                fit.names, fit.points.tolist(), fit.confidence.tolist(), fit.inliers.tolist(), strict=True
            ):
                if confidence > 0:
                    table.writerow([*common, _as_text(name), f"{x:.3f}", f"{y:.3f}", f"{confidence:.4f}", int(inlier)])
    write(path, text.getvalue())
