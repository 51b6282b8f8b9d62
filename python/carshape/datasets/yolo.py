"""YOLO pose or boxes: a data.yaml, images, and one text file of fractions for each."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import Floats
from carshape._files import files_under
from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.flags import FlagReading
from carshape.datasets.locate import ImageFinder, folded, path_parts
from carshape.datasets.merge import join_kinds
from carshape.datasets.parsing import blaming, pick_categories, read_lines, read_yaml
from carshape.errors import DatasetError, listing
from carshape.images import SUFFIXES, UNREAD, image_size


def _source(root: Path, stated: str) -> Path:
    """A split's folder or list. A path that does not exist is another machine's, and its end lies under the root."""
    parts = path_parts(stated)
    for path in root / stated.replace("\\", "/"), *(root.joinpath(*parts[first:]) for first in range(1, len(parts))):
        if os.path.exists(path):
            return path
    raise DatasetError(f"{stated} is missing; YOLO labels are fractions, so they cannot be read without their images")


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
    stated = str(settings.get("path") or ".").replace("\\", "/")
    root = next(path for path in (folder / stated, Path(stated).absolute(), folder) if os.path.isdir(path))
    images: list[Path] = []
    for entry in entries if isinstance(entries, list) else [entries]:
        source = _source(root, entry)
        if source.is_dir():
            images += files_under(source, SUFFIXES)
        else:
            finder = ImageFinder(source)
            images += [finder.find(line) for _, line in read_lines(source)]
    read = {image.with_suffix("") for image in images if image.suffix.lower() not in UNREAD}
    images = [image for image in images if image.suffix.lower() not in UNREAD or image.with_suffix("") not in read]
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
            folded(p.stem): p for p in folder.glob("*") if p.suffix.lower() == ".txt" and not p.name.startswith(".")
        }
        found |= {image: files[folded(image.stem)] for image in group if folded(image.stem) in files}
        # The photos of a list may be gone with their whole folder; reading them names them.
        stems = (
            {folded(image.stem) for image in group}
            | {folded(p.stem) for p in parent.glob("*") if p.suffix.lower() != ".txt"}
            | {
                "classes",
                "train",
                "val",
                "test",
            }
        )
        if orphans := sorted(str(path) for stem, path in files.items() if stem not in stems):
            raise DatasetError(listing(f"the images of {len(orphans)} label files are missing:", orphans))
    return found


def _rows(path: Path, count: int, depth: int) -> list[Floats]:
    rows = []
    with blaming(path):
        for number, line in read_lines(path):
            with blaming(f"line {number}"):
                row = np.array(line.split(), float)
                if len(row) not in (5, 5 + count * depth):
                    wanted = f"kpt_shape [{count}, {depth}]" if count else "a box without kpt_shape"
                    raise DatasetError(f"it has {len(row)} values, and {wanted} needs {5 + count * depth}")
                if not (np.abs(row[1:5]) <= 2).all():
                    raise DatasetError("the box must be in fractions of the image, not in px")
                rows.append(np.r_[row, np.full(5 + count * depth - len(row), -1.0)])
    return rows


def _by_class(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {str(i): item for i, item in enumerate(value or [])}


def _mirror(stated: list[Any], count: int) -> list[int] | None:
    """Each landmark's opposite, or pairs of them. Exporters write one that pairs nothing when nobody has set it."""
    mirror = list(range(count))
    if all(isinstance(pair, list) for pair in stated):
        for a, b in stated:
            mirror[int(a)], mirror[int(b)] = int(b), int(a)
    else:
        mirror = [int(k) for k in stated]
    return None if mirror == list(range(count)) else mirror


def _names(settings: dict[str, Any], number: int, kind: str, count: int) -> list[str]:
    stated = _by_class(settings.get("kpt_names"))
    names = stated.get(str(number)) or stated.get(kind) or range(count)
    flat = stated and all(isinstance(name, str) for name in stated.values())  # one list for all classes
    return [str(name) for name in (stated.values() if flat else names)]


def _read_kind(
    settings: dict[str, Any], kind: str, rows: list[tuple[Photo, Floats]], count: int, depth: int
) -> Dataset:
    values = np.array([row[5:] for _, row in rows]).reshape(len(rows), count, depth)
    placed = (values[..., :2] != 0).any(axis=2) & ((values >= 0).all(axis=2) | (depth == 3))
    thirds = placed * (values[..., 2] if depth == 3 else 2.0)
    flags, data = FlagReading([thirds]), Dataset([])
    if (thirds >= 0.5).any():  # else its points are only padding
        names = _names(settings, int(rows[0][1][0]), kind, count)
        mirror = _mirror(settings.get("flip_idx") or [], count) if len(names) == count else None
        data = Dataset(names, mirror=mirror, notes=flags.notes)
    for (photo, row), points, own in zip(rows, values[..., :2], thirds, strict=True):
        size = np.array(photo.stated_size)
        points, hidden = flags(points[: len(data.names)] * size, own[: len(data.names)])
        data.add(photo, points, box=np.r_[(row[1:3] - row[3:5] / 2) * size, row[3:5] * size], hidden=hidden, kind=kind)
    return data


def read(path: Path, category: str | None, split: str | None) -> Dataset:
    settings = read_yaml(path)
    count, depth = map(int, settings.get("kpt_shape", (0, 3)))
    if depth not in (2, 3) or not 0 <= count < 100000:
        raise DatasetError("kpt_shape must be the number of landmarks, then 2 or 3")
    photos = {image: Photo(image) for image in _images(path.absolute().parent, settings, split)}
    kinds, classes = defaultdict(list), _by_class(settings.get("names"))
    for image, labels in _label_files(list(photos)).items():
        for row in _rows(labels, count, depth):
            photos[image].stated_size = photos[image].stated_size or image_size(image)
            kinds[str(classes.get(str(int(row[0])), int(row[0])))].append((photos[image], row))
    ordered = sorted(kinds, key=lambda kind: kinds[kind][0][1][0])
    parts = [_read_kind(settings, kind, kinds[kind], count, depth) for kind in pick_categories(ordered, category)]
    return join_kinds(parts, list(photos.values()))
