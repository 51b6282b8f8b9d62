"""Joining the kinds of one file, and the files of one set."""

import os
from dataclasses import replace

from carshape.datasets.dataset import UNNAMED, Dataset, Photo
from carshape.errors import DatasetError


def join_kinds(parts: list[Dataset], photos: list[Photo]) -> Dataset:
    """One set over all the parts' landmarks, which are matched by name."""
    names = list(dict.fromkeys(name for part in parts for name in part.names))
    parts = [part.renamed_to(names) for part in parts if part.names] + [part for part in parts if not part.names]
    mirror = list(range(len(names)))
    for part in parts:
        for k, opposite in enumerate(part.mirror or []):
            if (mirror[k], mirror[opposite]) == (k, opposite):
                mirror[k], mirror[opposite] = opposite, k
    return Dataset(
        names,
        [item for part in parts for item in part],
        photos,
        list(dict.fromkeys(edge for part in parts for edge in part.skeleton)),
        mirror if any(part.mirror for part in parts) else None,
        {kind: number for part in reversed(parts) for kind, number in part.category_ids.items()},
        list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def rename_kind(data: Dataset, old: str, new: str) -> None:
    for item in data:
        item.kind = new if item.kind == old else item.kind
    for photo in data.photos:
        photo.other_boxes = [replace(own, kind=new) if own.kind == old else own for own in photo.other_boxes]


def _unite_kinds(parts: list[Dataset]) -> None:
    """Files that each have one kind with landmarks, and share landmarks, label one kind, whatever they call it."""
    single = [part for part in parts if len({item.kind for item in part}) == 1]
    for part in single[1:]:
        first, own = single[0][0].kind, part[0].kind
        if all(name.isdigit() for name in part.names + single[0].names) and set(part.names) != set(single[0].names):
            raise DatasetError("the files number their landmarks differently, and have no names to match them by")
        if set(part.names) & set(single[0].names):
            rename_kind(part, own, first)
        elif own == first or UNNAMED in (own, first):
            raise DatasetError(
                f"the files share no landmark name: one has {single[0].names[0]!r}, another {part.names[0]!r}"
            )


def merge(parts: list[Dataset]) -> Dataset:
    """A photo that two files label is one photo, so that neither's object is background."""
    _unite_kinds(parts)
    photos: dict[str, Photo] = {}
    for part in parts:
        for photo, items in part.by_photo().items():
            kept = photos.setdefault(os.path.abspath(str(photo.path)), photo)
            if kept is not photo:
                kept.other_boxes += photo.other_boxes
                kept.ignored += photo.ignored
            for item in items:
                item.photo = kept
    return join_kinds(parts, list(photos.values()))
