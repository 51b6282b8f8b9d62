"""Fits as labels to correct in an annotation tool. None is ever written over a file that is there."""

import json
import math
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import PathLike
from carshape._files import below_root, check_new, filling, unique_names, write
from carshape.export.results import PhotoFits, coco_result, keypoints
from carshape.fit import Fit
from carshape.images import read_image, write_image
from carshape.model import Model

_COPIED_AS = {
    ".jpg": ".jpg",
    ".jpeg": ".jpeg",
    ".jfif": ".jpg",
    ".jpe": ".jpg",
    ".png": ".png",
    ".bmp": ".bmp",
    ".webp": ".webp",
}


def _copy_names(photos: Sequence[PhotoFits]) -> list[Path]:
    """Of types that every tool reads. YOLO's tools take the last folder called `images` for that of the set."""
    names = []
    for path in below_root([photo.path for photo in photos]):
        folders = [f"{part}_" if part.lower() in ("images", "labels") else part for part in path.parent.parts]
        names.append(Path(*folders, path.stem + _COPIED_AS.get(path.suffix.lower(), ".png")))
    return unique_names(names)


def _copy(photo: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if photo.suffix.lower() in _COPIED_AS:
        shutil.copyfile(photo, target)
    else:
        write_image(target, read_image(photo))


def _categories(model: Model) -> list[dict[str, Any]]:
    marked: dict[str, Any] = {"keypoints": model.names, "skeleton": [[a + 1, b + 1] for a, b in model.skeleton]}
    return [
        {"id": k + 1, "name": kind, "supercategory": "", "keypoints": [], "skeleton": []}
        | (marked if k in model._core.view_kinds() else {})
        for k, kind in enumerate(model.kinds)
    ]


def write_coco_labels(path: PathLike, model: Model, photos: Iterable[PhotoFits]) -> None:
    """A COCO keypoints data set. Filled-in points are flagged hidden.

    `file_name` is below the folder that the photos share, as tools want it, and `path` leads there from the labels.
    """
    target, photos = check_new(path), list(photos)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for n, (photo, name) in enumerate(zip(photos, below_root([photo.path for photo in photos]), strict=True), 1):
        way = Path(os.path.relpath(photo.path.parent.resolve() / photo.path.name, target.parent)).as_posix()
        images.append(
            {"id": n, "file_name": name.as_posix(), "path": way, "width": photo.size[0], "height": photo.size[1]}
        )
        for fit in photo.fits:
            values = [int(value) if i % 3 == 2 else value for i, value in enumerate(keypoints(fit, 1.0 + fit.inliers))]
            extent = {
                "area": fit.box[2] * fit.box[3],
                "iscrowd": 0,
                "segmentation": [],
                "num_keypoints": int(np.isfinite(fit.points[:, 0]).sum()),
            }
            annotations.append(
                coco_result(fit, id=len(annotations) + 1, image_id=n, keypoints=values if fit.view else [], **extent)
            )
    info = {"description": "Model-labelled by carshape."}
    write(
        target,
        json.dumps(
            {
                "info": info,
                "licenses": [],
                "categories": _categories(model),
                "images": images,
                "annotations": annotations,
            }
        ),
    )


def _yolo_line(fit: Fit, size: tuple[int, int]) -> str:
    low, high = np.clip(np.array([fit.box[:2], np.add(fit.box[:2], fit.box[2:])]) / size, 0, 1)
    points = fit.points / size
    inside = ((points >= 0) & (points <= 1)).all(axis=1, keepdims=True)  # the format has no place for others
    values = np.r_[(low + high) / 2, high - low, np.where(inside, np.c_[points, 1 + fit.inliers], 0).ravel()]
    return " ".join([str(fit.kind_index), *(f"{value:.6g}" for value in values)]) + "\n"


def write_yolo(folder: PathLike, model: Model, photos: Sequence[PhotoFits]) -> None:
    """A YOLO pose data set, with copies of the photos, in a new or empty folder."""
    import yaml

    settings = {
        "train": "images/train",
        "val": "images/train",
        "kpt_shape": [len(model.names), 3],
        "names": dict(enumerate(model.kinds)),
        "kpt_names": {k: list(model.names) for k in range(len(model.kinds))},  # copies, or YAML would write aliases
    }
    mirror = model._core.mirror()
    flips = {"flip_idx": mirror} if mirror != sorted(mirror) else {}
    with filling(folder) as root:
        for photo, name in zip(photos, _copy_names(photos), strict=True):
            write(
                (root / "labels/train" / name).with_suffix(".txt"),
                "".join(_yolo_line(fit, photo.size) for fit in photo.fits),
            )
            _copy(photo.path, root / "images/train" / name)
        write(root / "data.yaml", yaml.safe_dump(settings | flips, allow_unicode=True, default_flow_style=None))


def _labelme_shapes(fit: Fit, group: int) -> list[dict[str, Any]]:
    def shape(label: str, kind: str, points: Any, flags: dict[str, bool]) -> dict[str, Any]:
        return {
            "label": label,
            "points": np.round(points, 3).tolist(),
            "group_id": group,
            "shape_type": kind,
            "flags": flags,
        }

    box = shape(
        fit.kind,
        "rectangle",
        [fit.box[:2], np.add(fit.box[:2], fit.box[2:])],
        {f"view:{fit.view}": True} if fit.view else {},
    )
    placed = np.flatnonzero(np.isfinite(fit.points[:, 0]))
    return [box, *(shape(fit.names[k], "point", fit.points[[k]], {"occluded": not fit.inliers[k]}) for k in placed)]


def write_labelme(folder: PathLike, photos: Sequence[PhotoFits]) -> None:
    """Copies of the photos, each with LabelMe's JSON beside it, in a new or empty folder."""
    with filling(folder) as root:
        for photo, name in zip(photos, _copy_names(photos), strict=True):
            _copy(photo.path, root / name)
            shapes = [shape for group, fit in enumerate(photo.fits, 1) for shape in _labelme_shapes(fit, group)]
            image = {
                "imagePath": name.name,
                "imageData": None,
                "imageWidth": photo.size[0],
                "imageHeight": photo.size[1],
            }
            write(
                (root / name).with_suffix(".json"),
                json.dumps({"version": "5.4.1", "flags": {}, "shapes": shapes} | image, indent=1),
            )


def _kitti_line(fit: Fit) -> str:
    """What is not known has the values that KITTI's own files give it."""
    x, y, width, height = fit.box
    alpha, solid = -10.0, [-1, -1, -1, -1000, -1000, -1000, -10.0]
    if (pose := fit.pose) and pose.position is not None and pose.size is not None:
        alpha = math.remainder(pose.rotation_y - math.atan2(pose.position[0], pose.position[2]), math.tau)
        solid = [*pose.size[::-1], *pose.position, pose.rotation_y]
    numbers = " ".join(f"{value:.2f}" for value in (alpha, x, y, x + width, y + height, *solid))
    return f"{'_'.join(fit.kind.capitalize().split())} -1 -1 {numbers} {fit.score:.4f}\n"


def write_kitti(folder: PathLike, photos: Sequence[PhotoFits]) -> None:
    """A KITTI label file with scores for each photo, in a new or empty folder."""
    with filling(folder) as root:
        for photo, name in zip(photos, unique_names(below_root([photo.path for photo in photos])), strict=True):
            write((root / name).with_suffix(".txt"), "".join(map(_kitti_line, photo.fits)))
