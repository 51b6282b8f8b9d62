"""LabelMe: a JSON file for each image. A point's label is its landmark, and a rectangle's the kind of object."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import bounds, floats
from carshape.datasets.dataset import UNNAMED, Dataset, Photo
from carshape.datasets.drawn import Drawing, DrawnBox, DrawnObject, assemble
from carshape.datasets.locate import ImageFinder
from carshape.datasets.parsing import blaming, read_json, stated_size
from carshape.errors import DatasetError

Shape = dict[str, Any]


def _box(shape: Shape) -> DrawnBox:
    views = [
        flag.removeprefix("view:") for flag, on in (shape.get("flags") or {}).items() if on and flag.startswith("view:")
    ]
    box = bounds(floats("a rectangle", shape["points"], None, 2))
    return DrawnBox(str(shape["label"]), box, shape.get("group_id"), views[0] if len(views) == 1 else None)


def _groups(points: list[Shape], boxes: list[DrawnBox]) -> dict[object, list[Shape]]:
    """A point that nobody grouped joins the one box that holds it."""
    groups = defaultdict[object, list[Shape]](list)
    ungrouped = [shape["label"] for shape in points if shape.get("group_id") is None]
    several = len(set(ungrouped)) < len(ungrouped) or len(ungrouped) < len(points)
    for shape in points:
        group = shape.get("group_id")
        if group is None and several:
            holders = [box for box in boxes if box.share_held(floats("a point", shape["points"], 1, 2)) == 1]
            if len(holders) != 1:
                raise DatasetError(f"it is not clear whose {shape['label']!r} is; give each object's shapes a group id")
            group = holders[0].group = holders[0] if holders[0].group is None else holders[0].group
        groups[group].append(shape)
    return groups


def _object(shapes: list[Shape], group: object, names: dict[str, int]) -> DrawnObject:
    own = DrawnObject(UNNAMED, np.full((len(names), 2), np.nan), np.zeros(len(names), bool), group)
    for shape in shapes:
        k, flags = names[str(shape["label"])], shape.get("flags") or {}
        if not np.isnan(own.points[k, 0]):
            raise DatasetError(f"an object has two points called {shape['label']!r}")
        own.points[k], own.hidden[k] = (
            floats("a point", shape["points"], 1, 2)[0],
            flags.get("occluded") or flags.get("hidden") or False,
        )
    return own


def is_labelme(content: Any) -> bool:
    return isinstance(content, dict) and "shapes" in content and "imagePath" in content


def read(files: list[Path], category: str | None) -> Dataset:
    drawings, marks = [], []
    finders = {file.parent: ImageFinder(file) for file in files}
    for file in files:
        with blaming(file.name):
            content = read_json(file)
            if not is_labelme(content):
                continue
            size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
            boxes = [_box(shape) for shape in content["shapes"] if shape.get("shape_type") == "rectangle"]
            drawings.append(Drawing(Photo(finders[file.parent].find(content["imagePath"]), size), boxes=boxes))
            marks.append(
                (file, _groups([shape for shape in content["shapes"] if shape.get("shape_type") == "point"], boxes))
            )
    labels = dict.fromkeys(str(shape["label"]) for _, groups in marks for shapes in groups.values() for shape in shapes)
    names = {name: k for k, name in enumerate(labels)}
    for drawing, (file, groups) in zip(drawings, marks, strict=True):
        with blaming(file.name):
            drawing.objects = [_object(shapes, group, names) for group, shapes in groups.items()]
        for own in drawing.objects:
            own.label = next((box.label for box in drawing.candidates(own) if box.group is not None), UNNAMED)
    kinds = dict.fromkeys(own.label for drawing in drawings for own in drawing.objects)
    if len(kinds) == 2 and UNNAMED in kinds:  # the objects without a box are of the one kind that there is
        del kinds[UNNAMED]
        for own in (own for drawing in drawings for own in drawing.objects):
            (own.label,) = kinds
    return assemble(drawings, {kind: Dataset(list(names)) for kind in kinds}, category, UNNAMED)
