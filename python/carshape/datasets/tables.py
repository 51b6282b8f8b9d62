"""CSV: DeepLabCut's, a row for each object with x and y columns, or a row for each point."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from carshape.datasets.dataset import UNNAMED, Dataset, Photo
from carshape.datasets.locate import ImageFinder
from carshape.datasets.parsing import blaming, number, pick_categories, read_table
from carshape.errors import DatasetError
from carshape.images import SUFFIXES

Rows = list[tuple[int, list[str]]]
Entry = tuple[int, str, dict[str, tuple[str, str]], dict[str, str]]
"""An object's line, its image, each landmark's x and y, and its other cells by heading."""

_BOXES = ("box_x", "box_y", "box_width", "box_height"), ("xmin", "ymin", "xmax", "ymax")
_COORDINATE = re.compile(
    r"(?i:(?P<before>[xy]))(?:[_. -]+|(?=\d))(?P<a>.+)"
    r"|(?P<b>.+?)(?:[_. -]+|(?<=\d)|(?<=[a-z])(?=[XY]))(?P<after>[xyXY])"
)


def _deeplabcut(rows: Rows) -> Iterator[Entry]:
    heads = {row[0].lower(): row for _, row in rows[:8] if row[0].lower() in ("individuals", "bodyparts", "coords")}
    columns = [c for c, axis in enumerate(heads["coords"]) if axis == "x"]
    individuals = heads.get("individuals", [""] * len(heads["coords"]))
    for line, row in rows[[row for _, row in rows].index(heads["coords"]) + 1 :]:
        row = row + [""] * (len(heads["coords"]) - len(row))
        for individual in dict.fromkeys(individuals[c] for c in columns if individuals[c] != "single"):
            own = {heads["bodyparts"][c]: (row[c], row[c + 1]) for c in columns if individuals[c] == individual}
            yield line, "/".join(row[: columns[0]]), own, {}


def _coordinate_columns(header: list[str]) -> dict[str, tuple[int, int]]:
    axes = defaultdict[str, dict[str, int]](dict)
    for column, heading in enumerate(header):
        if found := _COORDINATE.fullmatch(heading):
            axes[found["a"] or found["b"]][(found["before"] or found["after"]).lower()] = column
    return {
        name: (own["x"], own["y"])
        for name, own in axes.items()
        if len(own) == 2 and name.lower() not in ("box", "bbox", "min", "max")
    }


def _plain(rows: Rows) -> Iterator[Entry]:
    def is_header(row: list[str]) -> bool:
        return bool(_coordinate_columns(row)) or {"x", "y", "landmark"} <= {cell.lower() for cell in row}

    first = next((n for n, (_, row) in enumerate(rows[:20]) if is_header(row)), None)
    if first is None:
        raise DatasetError(
            "its format is not known: a table needs a header with columns such as nose_x and nose_y, or x1 and y1"
        )
    header, body = [cell.lower() for cell in rows[first][1]], rows[first + 1 :]
    named = (c for _, row in body[:1] for c, cell in enumerate(row) if Path(cell).suffix.lower() in SUFFIXES)
    image = next(named, next((c for c, heading in enumerate(header) if re.search("image|file|photo|path", heading)), 0))
    columns, objects = _coordinate_columns(rows[first][1]), dict[object, Entry]()
    for line, row in body:
        if any(row[len(header) :]):
            raise DatasetError(
                f"line {line} has {len(row)} cells and the header {len(header)}; are decimal commas unquoted?"
            )
        row = row + [""] * (len(header) - len(row))
        cells = dict(zip(header, row, strict=False))
        if "landmark" not in cells:
            yield line, row[image], {name: (row[x], row[y]) for name, (x, y) in columns.items()}, cells
            continue
        points = objects.setdefault((row[image], cells.get("object")), (line, row[image], {}, cells))[2]
        if cells["landmark"] in points:
            raise DatasetError(
                f"line {line}: {cells['landmark']!r} is placed twice; tell objects apart in an object column"
            )
        points |= {cells["landmark"]: (cells["x"], cells["y"])} if cells["landmark"] else {}
    yield from objects.values()


def _box(cells: dict[str, str]) -> list[float] | None:
    for headings in _BOXES:
        if all(cells.get(heading) for heading in headings):
            x, y, right, bottom = (number(cells[heading]) for heading in headings)
            return [x, y, right - x, bottom - y] if "xmin" in headings else [x, y, right, bottom]
    return None


def read(path: Path, category: str | None) -> Dataset:
    rows = read_table(path)
    entries = list(_deeplabcut(rows) if any(row[0].lower() == "bodyparts" for _, row in rows[:8]) else _plain(rows))
    data = Dataset(list(dict.fromkeys(name for entry in entries for name in entry[2])))
    chosen = pick_categories([cells.get("kind") or category or UNNAMED for *_, cells in entries], category)
    finder, photos = ImageFinder(path), dict[Path, Photo]()
    for line, image, cells_of, cells in entries:
        with blaming(f"line {line}"):
            points = np.reshape(
                [[number(cell) for cell in cells_of.get(name, ("", ""))] for name in data.names], (-1, 2)
            )
            points[(points == -1).all(axis=1)] = np.nan
            kind, box = cells.get("kind") or category or UNNAMED, _box(cells)
            if kind in chosen and (
                box or np.isfinite(points).any()
            ):  # an empty row is a frame that is yet to be labelled
                file = finder.find(image)
                data.add(photos.setdefault(file, Photo(file)), points, box=box, view=cells.get("view"), kind=kind)
    data.photos = list(photos.values())
    return data
