"""COCO keypoints and boxes."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import Floats, floats
from carshape.datasets.dataset import Cuboid, Dataset, Photo, checked_box
from carshape.datasets.flags import FlagReading
from carshape.datasets.locate import ImageFinder
from carshape.datasets.merge import join_kinds
from carshape.datasets.parsing import blaming, pick_categories, stated_size
from carshape.errors import DatasetError

Entry = dict[str, Any]


def _scheme(category: Entry, annotations: list[Entry]) -> Dataset:
    count = next((len(own["keypoints"]) // 3 for own in annotations if any(own.get("keypoints") or [])), 0)
    names = [str(name) for name in category.get("keypoints") or range(count)] if count else []
    stated = (category.get("skeleton") or []) if names else []
    edges = [(int(edge[0]), int(edge[1])) for edge in stated if len(edge) == 2]
    first = 0 if any(0 in edge for edge in edges) else 1  # the format counts from 1; a 0 shows that this file does not
    sound = [(a - first, b - first) for a, b in edges if first <= min(a, b) and max(a, b) < len(names) + first]
    data = Dataset(names, skeleton=sound, category_ids={str(category["name"]): category["id"]})
    if len(sound) < len(stated):
        data.notes.append(f"{len(stated) - len(sound)} skeleton edges do not join two landmarks, and are dropped.")
    return data


def _rows(annotation: Entry, count: int) -> Floats:
    values = np.array((count and annotation.get("keypoints")) or [0] * 3 * count, float)
    if values.size != 3 * count:
        raise DatasetError(
            f"annotation {annotation.get('id')}: it has {values.size} keypoint values, "
            f"and {count} landmarks need {3 * count}"
        )
    return values.reshape(-1, 3)


def _numbers(entry: Entry, name: str, length: int) -> tuple[float, ...] | None:
    """One of our optional fields. Other tools use the same names for other things, which are passed over."""
    value = entry.get(name)
    if not isinstance(value, list) or len(value) != length or not all(isinstance(v, int | float) for v in value):
        return None
    return tuple(floats(name, value, length).tolist())


def _cuboid(annotation: Entry) -> Cuboid | None:
    position, size = _numbers(annotation, "position", 3), _numbers(annotation, "size", 3)
    turn = annotation.get("rotation_y")
    return Cuboid(position, size, turn) if position and size and isinstance(turn, int | float) else None


def _read_kind(category: Entry, annotations: list[Entry], photos: dict[str, Photo]) -> Dataset:
    data = _scheme(category, annotations)
    keypoints = [_rows(annotation, len(data.names)) for annotation in annotations]
    flags = FlagReading([rows[:, 2] for rows in keypoints])
    data.notes += flags.notes
    for annotation, rows in zip(annotations, keypoints, strict=True):
        with blaming(f"annotation {annotation.get('id')}"):
            if str(annotation["image_id"]) not in photos:
                raise DatasetError(f"its image {annotation['image_id']} is not listed")
            photo = photos[str(annotation["image_id"])]
            if annotation.get("iscrowd") not in (None, 0, "0") or annotation.get("ignore") == 1:
                photo.ignored += filter(None, [checked_box(annotation.get("bbox"))])
                continue
            points, hidden = flags(rows[:, :2], rows[:, 2])
            azimuth = annotation.get("azimuth")
            data.add(
                photo,
                points,
                box=annotation.get("bbox"),
                hidden=hidden,
                view=annotation.get("view"),
                start_box=annotation.get("start_box"),
                id=annotation.get("id"),
                kind=str(category["name"]),
                azimuth=azimuth if isinstance(azimuth, int | float) else None,
                cuboid=_cuboid(annotation),
            )
    return data


def read(path: Path, content: Entry, category: str | None) -> Dataset:
    groups = defaultdict(list)
    for annotation in content["annotations"]:
        groups[str(annotation["category_id"])].append(annotation)
    if not groups:
        raise DatasetError("it has no annotations")
    categories = [own for own in content["categories"] if str(own["id"]) in groups]
    if unlisted := groups.keys() - {str(own["id"]) for own in categories}:
        raise DatasetError(f"its annotations name categories that it does not list: {', '.join(sorted(unlisted))}")
    chosen = pick_categories([str(own["name"]) for own in categories], category)

    finder, photos = ImageFinder(path), {}
    for image in content["images"]:
        with blaming(f"image {image.get('id')}"):
            if str(image["id"]) in photos:
                raise DatasetError("two images have this id")
            size = stated_size(image.get("width"), image.get("height"))
            exact = path.parent / str(image.get("path"))  # as carshape and some annotation tools add it
            found = exact if "path" in image and os.path.isfile(exact) else finder.find(image["file_name"])
            photos[str(image["id"])] = Photo(found, size, image["id"], intrinsics=_numbers(image, "camera", 4))
    parts = [_read_kind(own, groups[str(own["id"])], photos) for own in categories if str(own["name"]) in chosen]
    return join_kinds(parts, list(photos.values()))
