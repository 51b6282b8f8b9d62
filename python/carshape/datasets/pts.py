"""ibug .pts files, each beside the image of the same stem."""

from pathlib import Path

import numpy as np

from carshape._arguments import Floats
from carshape.datasets.dataset import Dataset, Photo
from carshape.datasets.locate import folded
from carshape.datasets.parsing import blaming, read_lines
from carshape.errors import DatasetError
from carshape.images import SUFFIXES, UNREAD


def _points(path: Path) -> Floats:
    text = " ".join(line for _, line in read_lines(path))
    header, _, rest = text.partition("{")
    body, closed, _ = rest.partition("}")
    if not closed or "n_points" not in header:
        raise DatasetError("a .pts file needs n_points, then the points between { and }")
    count, values = int(header.partition("n_points")[2].strip(": \t")), np.array(body.split(), float)
    if len(values) != 2 * count:
        raise DatasetError(f"it says n_points: {count}, but holds {len(values) / 2:g}")
    points = values.reshape(-1, 2)
    points[(points == -1).all(axis=1)] = np.nan
    return np.asarray(points - 1)  # they count from 1


def read(files: list[Path]) -> Dataset:
    images = {
        (folder, folded(path.stem)): path
        for folder in {file.parent for file in files}
        for path in sorted(folder.iterdir(), key=lambda path: (path.suffix.lower() not in UNREAD, path))
        if path.suffix.lower() in SUFFIXES
    }
    data = None
    for file in files:
        with blaming(file.name):
            points = _points(file)
            if data is None:
                data = Dataset([str(k) for k in range(len(points))])
            if len(points) != len(data.names):
                raise DatasetError(
                    f"it has {len(points)} points and {files[0].name} has {len(data.names)}; read them apart"
                )
            data.photos.append(Photo(images.get((file.parent, folded(file.stem)), file.with_suffix(".jpg"))))
            data.add(data.photos[-1], points)
    return data or Dataset([])
