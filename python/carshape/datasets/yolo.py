"""YOLO pose: a data.yaml, images, and one text file of fractions for each."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import Floats
from carshape._files import files_under
from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.locate import folded, path_parts
from carshape.datasets.parsing import blaming, pick_category, read_lines, read_yaml
from carshape.errors import DatasetError
from carshape.images import SUFFIXES, image_size


def _resolve(folder: Path, stated: str, least: int = 1) -> Path | None:
    """The longest tail of a path, perhaps another machine's, that exists under the folder; else the path itself."""
    parts = path_parts(stated)
    tails = [folder.joinpath(*parts[first:]) for first in range(max(1, len(parts) - least + 1))]
    return next((path for path in (*tails, Path(stated)) if path.is_absolute() and os.path.exists(path)), None)


def _label_folder(images: Path) -> Path:
    """The last `images` in a path stands for `labels`."""
    parts = list(images.parts)
    for i in reversed(range(len(parts))):
        if parts[i].lower() == "images":
            return next(
                (p for name in ("labels", "Labels") if (p := Path(*parts[:i], name, *parts[i + 1 :])).is_dir()), images
            )
    return images


def _images(folder: Path, settings: dict[str, Any], split: str | None) -> list[Path]:
    splits = [name for name in ("train", "val", "valid", "validation", "test") if settings.get(name)]
    if not splits or (split is not None and split.lower() not in splits):
        raise DatasetError(f"it names no {split or 'train'} images; its splits are: {', '.join(splits) or 'none'}")
    entries = settings[(split or splits[0]).lower()]
    root = _resolve(folder, settings.get("path") or ".") or folder
    images: list[Path] = []
    for entry in entries if isinstance(entries, list) else [entries]:
        source = _resolve(root, entry) or _resolve(folder, entry)
        if source is None:
            raise DatasetError(
                f"{entry} is missing; YOLO labels are fractions, so they cannot be read without their images"
            )
        if source.is_dir():
            images += files_under(source, SUFFIXES)
        else:
            images += [found for _, line in read_lines(source) if (found := _resolve(source.parent, line, 2))]
    if not images:
        raise DatasetError(
            "none of its images was found; YOLO labels are fractions, so they cannot be read without them"
        )
    return list(dict.fromkeys(images))


def _label_files(images: list[Path]) -> dict[Path, Path]:
    """Each image's label file. A label file whose image is gone is an error, as its object would be lost."""
    found: dict[Path, Path] = {}
    groups: dict[Path, list[Path]] = {}
    for image in images:
        groups.setdefault(image.parent, []).append(image)
    for parent, group in groups.items():
        folder = _label_folder(parent)
        files = {
            folded(p.stem): p for p in folder.iterdir() if p.suffix.lower() == ".txt" and not p.name.startswith(".")
        }
        found |= {image: files[folded(image.stem)] for image in group if folded(image.stem) in files}
        stems = {folded(p.stem) for p in parent.iterdir()} | {"classes"}
        if orphans := sorted(str(path) for stem, path in files.items() if stem not in stems):
            raise DatasetError("\n  ".join([f"the images of {len(orphans)} label files are missing:", *orphans[:50]]))
    return found


def _rows(path: Path, count: int, depth: int) -> list[Floats]:
    rows = []
    with blaming(path):
        for number, line in read_lines(path):
            with blaming(f"line {number}"):
                row = np.array(line.split(), float)
                if len(row) not in (5, 5 + count * depth):
                    raise DatasetError(
                        f"it has {len(row)} values, and kpt_shape [{count}, {depth}] needs {5 + count * depth}"
                    )
                if not (np.abs(row[1:5]) <= 2).all():
                    raise DatasetError("the box must be in fractions of the image, not in px")
                rows.append(row)
    return rows


def _by_class(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {str(i): item for i, item in enumerate(value or [])}


def read(path: Path, category: str | None, split: str | None) -> Dataset:
    settings = {key.lower(): value for key, value in read_yaml(path).items()}
    if "kpt_shape" not in settings:
        raise DatasetError("it has no kpt_shape, so these are not pose labels")
    count, depth = map(int, settings["kpt_shape"])
    if depth not in (2, 3) or not 0 < count < 100000:
        raise DatasetError("kpt_shape must be the number of landmarks, then 2 or 3")
    images = _images(path.absolute().parent, settings, split)
    rows = {image: _rows(labels, count, depth) for image, labels in _label_files(images).items()}
    numbers = sorted({int(row[0]) for group in rows.values() for row in group if len(row) > 5})
    if not numbers:
        raise DatasetError("none of its images has a label with landmarks")
    classes = {str(_by_class(settings.get("names")).get(str(number), number)): number for number in numbers}
    name = pick_category(classes, category)
    landmark_names = _by_class(settings.get("kpt_names"))
    names = landmark_names.get(str(classes[name])) or landmark_names.get(name) or range(count)
    if isinstance(names, str):  # one flat list for all classes
        names = list(landmark_names.values())
    data = Dataset([str(n) for n in names], mirror=[int(k) for k in settings.get("flip_idx") or []] or None)
    if data.mirror == list(range(count)):  # exporters write this when nobody has set the pairs
        data.mirror = None

    for image in images:
        data.photos.append(photo := Photo(image))
        own = [row for row in rows.get(image, []) if row[0] == classes[name]]
        size = np.array(image_size(image) if own else (0, 0))
        for row in own:
            values = row[5:].reshape(count, depth) if len(row) > 5 else np.full((count, depth), -1.0)
            missing = values[:, 2] <= 0 if depth == 3 else (values < 0).any(axis=1) | (values == 0).all(axis=1)
            data.add(
                photo,
                np.where(missing[:, None], np.nan, values[:, :2] * size),
                box=np.r_[(row[1:3] - row[3:5] / 2) * size, row[3:5] * size],
                hidden=values[:, 2] == 1 if depth == 3 else None,
            )
    return data
