"""tpsDig's TPS: for each specimen, LM= and its points, then IMAGE=. y counts from the bottom of the image."""

from pathlib import Path

import numpy as np

from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.locate import ImageFinder
from carshape.datasets.parsing import blaming, number, read_lines
from carshape.errors import DatasetError


def _records(path: Path) -> list[list[tuple[int, str]]]:
    records: list[list[tuple[int, str]]] = []
    for line in read_lines(path):
        if line[1].upper().replace(" ", "").startswith("LM3="):
            raise DatasetError("its landmarks are in 3D (LM3), and are of no photo")
        if line[1].upper().replace(" ", "").startswith("LM="):
            records.append([])
        if records:
            records[-1].append(line)
    return records


def read(path: Path) -> Dataset:
    finder, photos, data = ImageFinder(path), dict[Path, Photo](), Dataset([])
    for (line, head), *rest in _records(path):
        with blaming(f"the specimen at line {line}"):
            count = int(head.partition("=")[2])
            rows = [[number(cell) for cell in text.split()] for _, text in rest[:count] if "=" not in text]
            if len(rows) != count or any(len(row) != 2 for row in rows):
                raise DatasetError(f"it says LM={count}, but so many pairs of numbers do not follow")
            fields = {key.strip().upper(): value.strip() for key, _, value in (text.partition("=") for _, text in rest)}
            if not count:  # a photo that nobody has digitised yet, which shows a specimen all the same
                continue
            data = data if data.names else Dataset([str(k) for k in range(count)])
            if count != len(data.names):
                raise DatasetError(f"it has {count} landmarks, and the first has {len(data.names)}")
            file, points = finder.find(fields["IMAGE"]), np.array(rows)
            photo = photos.setdefault(file, Photo(file))
            points[(points == -1).all(axis=1)] = np.nan
            data.add(photo, points * (1, -1) + (0, photo.size()[1]), id=fields.get("ID"))
    data.photos = list(photos.values())
    return data
