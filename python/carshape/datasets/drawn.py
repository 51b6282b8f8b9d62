"""Points and boxes that were drawn apart, as in CVAT and LabelMe: which box is whose."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from carshape._arguments import Box, Flags, Floats
from carshape.datasets.dataset import Dataset, Outline, Photo, checked_box
from carshape.datasets.merge import join_kinds
from carshape.datasets.parsing import pick_categories


@dataclass(eq=False)
class DrawnBox:
    label: str
    box: Box
    group: object = None
    view: str | None = None

    def share_held(self, points: Floats) -> float:
        x, y, width, height = self.box
        reach: Floats = abs(points - (x + width / 2, y + height / 2)) / (max(width, 1), max(height, 1))
        held, labelled = int((reach.max(axis=1) < 0.55).sum()), int(np.isfinite(points[:, 0]).sum())
        return held / max(labelled, 1)


@dataclass(eq=False)
class DrawnObject:
    label: str
    points: Floats
    hidden: Flags
    group: object = None


@dataclass
class Drawing:
    """All that was drawn on one photo."""

    photo: Photo
    objects: list[DrawnObject] = field(default_factory=list)
    boxes: list[DrawnBox] = field(default_factory=list)

    def candidates(self, own: DrawnObject) -> list[DrawnBox]:
        """The boxes that could be an object's, likeliest first: those of its group, or else of none, that hold it."""
        grouped = [box for box in self.boxes if own.group is not None and box.group == own.group]
        pool = [box for box in grouped if box.share_held(own.points) >= 0.5] or [
            box for box in self.boxes if box.group is None and box.share_held(own.points) >= 0.8
        ]
        return sorted(
            pool, key=lambda box: (box.label != own.label, box.share_held(own.points) < 0.8, box.box[2] * box.box[3])
        )


def assemble(drawings: list[Drawing], schemes: dict[str, Dataset], category: str | None, unnamed: str) -> Dataset:
    """`schemes` has an empty set for each label of objects. Those labelled `unnamed` are called as their boxes are."""
    votes = defaultdict[str, Counter[str]](Counter)
    for drawing in drawings:
        for own in drawing.objects:
            votes[own.label].update(box.label for box in drawing.candidates(own)[:1])
    counts = Counter(own.label for drawing in drawings for own in drawing.objects)
    # A label that boxes many objects of a kind is that kind's. One that holds a few by chance is another thing's.
    owners = {
        box: label for label in votes for box, n in votes[label].items() if box == label or n > 0.2 * counts[label]
    }
    kinds = {label: label for label in schemes} | {
        unnamed: next((b for b, _ in votes[unnamed].most_common() if b in owners), unnamed)
    }
    boxed = {
        box.label: kinds[owners[box.label]] if box.label in owners else box.label for d in drawings for box in d.boxes
    }
    chosen = pick_categories(
        [*(kinds[label] for label in schemes), *boxed.values()], kinds.get(category or "", category)
    )
    for drawing in drawings:
        for own in drawing.objects:
            mine = (
                box for box in drawing.candidates(own) if box.group is not None or owners.get(box.label) == own.label
            )
            if found := next(mine, None):
                drawing.boxes.remove(found)
            if kinds[own.label] in chosen:
                box, view = (found.box, found.view) if found else (None, None)
                schemes[own.label].add(
                    drawing.photo, own.points, box=box, hidden=own.hidden, view=view, kind=kinds[own.label]
                )
        for spare in drawing.boxes:
            if boxed[spare.label] in chosen and (box := checked_box(spare.box)):
                drawing.photo.other_boxes.append(Outline(box, boxed[spare.label], spare.view))
    return join_kinds([data for label, data in schemes.items() if kinds[label] in chosen], [d.photo for d in drawings])
