"""Recognising a format, and merging several sets."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from carshape._arguments import PathLike
from carshape._files import files_under
from carshape.datasets import coco, cvat, dlib, pts, yolo
from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.parsing import blaming, read_xml
from carshape.errors import DatasetError, ImageError

_FORMATS = "COCO .json, YOLO data.yaml, CVAT or dlib .xml, or .pts"


def _read_folder(folder: Path, category: str | None, split: str | None) -> Dataset:
    files = list(files_under(folder, frozenset({".json", ".xml", ".yaml", ".yml", ".pts"})))
    points = [file for file in files if file.suffix.lower() == ".pts"]
    if points:
        return pts.read(points)
    depth = min((len(file.parts) for file in files), default=0)
    nearest = [file for file in files if len(file.parts) == depth]
    if not nearest:
        raise DatasetError(f"the folder holds no labels ({_FORMATS})")
    if len(nearest) > 1:
        names = ", ".join(str(file.relative_to(folder)) for file in nearest[:10])
        raise DatasetError(f"the folder holds several label files; name the ones you want: {names}")
    with blaming(nearest[0].relative_to(folder)):
        return _read(nearest[0], category, split)


def _read(path: Path, category: str | None, split: str | None) -> Dataset:
    if path.is_dir():
        return _read_folder(path, category, split)
    if not path.exists():
        raise DatasetError("there is no such file or folder")
    match path.suffix.lower():
        case ".json":
            return coco.read(path, category)
        case ".yaml" | ".yml":
            try:
                return yolo.read(path, category, split)
            except ImageError as error:
                raise DatasetError(error) from None
        case ".pts":
            return pts.read([path])
        case ".xml":
            root = read_xml(path)
            if reader := {"annotations": cvat.read, "dataset": dlib.read}.get(root.tag):
                return reader(path, root, category)
    raise DatasetError(f"the format is not one of {_FORMATS}")


def _merge(parts: list[Dataset]) -> Dataset:
    names = list(dict.fromkeys(name for part in parts for name in part.names))
    for part in parts[1:]:
        if not set(part.names) & set(parts[0].names):
            raise DatasetError(
                f"the files share no landmark name: one has {parts[0].names[0]!r}, another {part.names[0]!r}"
            )
        if all(name.isdigit() for name in part.names + parts[0].names) and set(part.names) != set(parts[0].names):
            raise DatasetError("the files number their landmarks differently, and have no names to match them by")
    parts = [part.renamed_to(names) for part in parts]
    photos: dict[object, Photo] = {}  # a photo that two files label is one photo, so neither's object is background
    merged = replace(parts[0], items=[], mirror=next((part.mirror for part in parts if part.mirror), None))
    for part in parts:
        for photo, items in part.by_photo().items():
            kept = photos.setdefault(os.path.abspath(str(photo.path)), photo)
            if kept is not photo:
                kept.other_boxes += photo.other_boxes
            merged.items += [replace(item, photo=kept) for item in items]
    merged.photos = list(photos.values())
    merged.skeleton = list(dict.fromkeys(edge for part in parts for edge in part.skeleton))
    return merged


def read_dataset(
    labels: PathLike | Iterable[PathLike], *more: PathLike, category: str | None = None, split: str | None = None
) -> Dataset:
    """Reads COCO keypoints, YOLO pose, CVAT for images, dlib XML or .pts labels, from files or folders.

    Several merge by landmark name. `category` picks one kind of object, and `split` a YOLO split other than "train".
    """
    paths = [*([labels] if isinstance(labels, str | os.PathLike) else labels), *more]
    if not paths:
        raise ValueError("labels must name at least one file or folder")
    parts = []
    for path in map(Path, paths):
        with blaming(path):
            parts.append(_read(path, category, split))
            if not parts[-1]:
                raise DatasetError("no object in it has a labelled landmark")
    with blaming("merging"):
        return parts[0] if len(parts) == 1 else _merge(parts)
