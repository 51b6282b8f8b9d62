"""dlib's imglab XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from carshape._arguments import Floats, bounds
from carshape._files import in_natural_order
from carshape.datasets.dataset import UNNAMED, Dataset, Photo
from carshape.datasets.locate import ImageFinder
from carshape.datasets.merge import join_kinds
from carshape.datasets.parsing import blaming, pick_categories, stated_size
from carshape.errors import DatasetError, ImageError
from carshape.images import size_and_orientation


def _label(box: Element) -> str:
    return (box.findtext("label") or "").strip()


class _Upright:
    """dlib pays no heed to EXIF, so its coordinates are of the stored pixels. This turns them with the photo."""

    def __init__(self, photo: Photo) -> None:
        try:
            self._size, self._orientation = size_and_orientation(str(photo.path))
        except ImageError:  # check_images names it
            self._size, self._orientation = (0, 0), 1
        if self._orientation >= 5 and photo.stated_size == self._size[::-1]:
            photo.stated_size = self._size
        elif (
            self._orientation >= 5 and photo.stated_size == self._size
        ):  # another tool wrote it, from the upright photo
            self._orientation = 1

    def __call__(self, points: Floats) -> Floats:
        turned = points[:, ::-1] if self._orientation >= 5 else points
        flipped = self._orientation in (2, 3, 6, 7), self._orientation in (3, 4, 7, 8)
        return np.where(flipped, np.subtract(self._size, 1) - turned, turned)


def _parts(box: Element, names: list[str]) -> Floats:
    points, place = np.full((len(names), 2), np.nan), {name: k for k, name in enumerate(names)}
    for part in box.findall("part"):
        if not np.isnan(points[place[part.attrib["name"]], 0]):
            raise DatasetError(f"a box has two parts called {part.attrib['name']!r}")
        points[place[part.attrib["name"]]] = float(part.attrib["x"]), float(part.attrib["y"])
    return points


def read(path: Path, root: Element, category: str | None) -> Dataset:
    boxes = [box for box in root.findall("images/image/box") if box.get("ignore") != "1"]
    marked = list(dict.fromkeys(_label(box) for box in boxes if box.find("part") is not None and _label(box)))
    unlabelled = category or (marked[0] if len(marked) == 1 else UNNAMED)  # the kind of a box without a label
    parts = {}
    for kind in pick_categories([_label(box) or unlabelled for box in boxes], category):
        names = {
            part.attrib["name"] for box in boxes if (_label(box) or unlabelled) == kind for part in box.findall("part")
        }
        parts[kind] = Dataset(in_natural_order(names))
    finder, photos = ImageFinder(path), []
    for image in root.findall("images/image"):
        with blaming(f"image {image.get('file')}"):
            photo = Photo(finder.find(image.attrib["file"]), stated_size(image.get("width"), image.get("height")))
            photos.append(photo)
            upright = _Upright(photo)
            for box in image.findall("box"):
                left, top, width, height = (float(box.attrib[name]) for name in ("left", "top", "width", "height"))
                outline, kind = (
                    bounds(upright(np.array([(left, top), (left + width, top + height)]))),
                    _label(box) or unlabelled,
                )
                if box.get("ignore") == "1":
                    photo.ignored.append(outline)
                elif kind in parts:
                    parts[kind].add(photo, upright(_parts(box, parts[kind].names)), box=outline, kind=kind)
    return join_kinds(list(parts.values()), photos)
