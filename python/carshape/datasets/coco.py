"""COCO keypoints."""

from pathlib import Path
from typing import Any

import numpy as np

from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.locate import ImageFinder
from carshape.datasets.parsing import blaming, pick_category, read_json, stated_size
from carshape.errors import DatasetError


def _scheme(category: dict[str, Any], count: int) -> Dataset:
    names = [str(name) for name in category.get("keypoints") or range(count)]
    edges = [(int(a), int(b)) for a, b in category.get("skeleton") or []]
    first = 0 if any(0 in edge for edge in edges) else 1  # the format counts from 1; a 0 shows that this file does not
    return Dataset(names, skeleton=[(a - first, b - first) for a, b in edges], category_id=category["id"])


def read(path: Path, category: str | None) -> Dataset:
    content = read_json(path)
    if not isinstance(content, dict) or "images" not in content or "annotations" not in content:
        raise DatasetError("this is not a COCO keypoints file: it needs images, annotations and categories")
    annotations = content["annotations"]
    lengths = {str(a["category_id"]): len(a["keypoints"]) // 3 for a in annotations if a.get("keypoints")}
    if not lengths:
        raise DatasetError(
            f"none of its {len(annotations)} annotations has keypoints" if annotations else "it has no annotations"
        )
    categories = {str(c["name"]): c for c in content["categories"] if str(c["id"]) in lengths}
    if not categories:
        raise DatasetError("its annotations name categories that it does not list")
    chosen = categories[pick_category(categories, category)]
    data = _scheme(chosen, lengths[str(chosen["id"])])

    finder, photos = ImageFinder(path), {}
    for image in content["images"]:
        with blaming(f"image {image.get('id')}"):
            if str(image["id"]) in photos:
                raise DatasetError("two images have this id")
            size = stated_size(image.get("width"), image.get("height"))
            photos[str(image["id"])] = Photo(finder.find(image["file_name"]), size, image["id"])
    data.photos = list(photos.values())
    for annotation in annotations:
        if str(annotation["category_id"]) != str(chosen["id"]):
            continue
        with blaming(f"annotation {annotation.get('id')}"):
            if str(annotation["image_id"]) not in photos:
                raise DatasetError(f"its image {annotation['image_id']} is not listed")
            values = np.array(annotation.get("keypoints") or [0] * 3 * len(data.names), float)
            if values.size != 3 * len(data.names):
                raise DatasetError(
                    f"it has {values.size} keypoint values, and {len(data.names)} landmarks need {3 * len(data.names)}"
                )
            rows = values.reshape(-1, 3)
            data.add(
                photos[str(annotation["image_id"])],
                np.where((rows[:, 2:] > 0) & (not annotation.get("iscrowd")), rows[:, :2], np.nan),
                box=annotation.get("bbox"),
                hidden=(rows[:, 2] == 1),
                view=annotation.get("view"),
                start_box=annotation.get("start_box"),
                id=annotation.get("id"),
            )
    return data
