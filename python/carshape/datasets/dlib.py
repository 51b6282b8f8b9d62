"""dlib's imglab XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from carshape._files import in_natural_order
from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.locate import ImageFinder
from carshape.datasets.parsing import blaming, pick_category, stated_size
from carshape.errors import DatasetError


def _label(box: Element) -> str:
    return (box.findtext("label") or "").strip()


def read(path: Path, root: Element, category: str | None) -> Dataset:
    marked = [box for box in root.findall("images/image/box") if box.find("part") is not None]
    if not marked:
        raise DatasetError("it has boxes at most, and no landmarks (parts)")
    chosen = pick_category([label for box in marked if (label := _label(box))] or [category or ""], category)
    parts = {part.attrib["name"] for box in marked if _label(box) in ("", chosen) for part in box.findall("part")}
    data, finder = Dataset(in_natural_order(parts)), ImageFinder(path)
    place = {name: k for k, name in enumerate(data.names)}
    for image in root.findall("images/image"):
        with blaming(f"image {image.get('file')}"):
            photo = Photo(finder.find(image.attrib["file"]), stated_size(image.get("width"), image.get("height")))
            data.photos.append(photo)
            for box in image.findall("box"):
                if _label(box) not in ("", chosen):
                    continue
                points = np.full((len(place), 2), np.nan)
                for part in [] if box.get("ignore") == "1" else box.findall("part"):
                    if not np.isnan(points[place[part.attrib["name"]], 0]):
                        raise DatasetError(f"a box has two parts called {part.attrib['name']!r}")
                    points[place[part.attrib["name"]]] = float(part.attrib["x"]), float(part.attrib["y"])
                data.add(photo, points, box=[float(box.attrib[name]) for name in ("left", "top", "width", "height")])
    return data
