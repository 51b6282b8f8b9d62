"""How training grows with the number of objects, and alignment with the number of landmarks."""

import resource
from argparse import Namespace
from dataclasses import replace
from functools import partial

import numpy as np

import carshape
from suites.common import duration, medians, seconds, table


def _repeated(data: carshape.Dataset, times: int) -> carshape.Dataset:
    copies = [data.subset(data) for _ in range(times)]
    return replace(
        data, items=[item for copy in copies for item in copy], photos=[p for copy in copies for p in copy.photos]
    )


def _landmark_row(horses: carshape.Dataset, count: int) -> list[object]:
    """Landmarks are made up along the chain of the horse's own."""
    along = np.linspace(0, len(horses.names) - 1, count)
    points = [
        np.column_stack([np.interp(along, np.arange(len(axis)), axis) for axis in item.points.T]) for item in horses
    ]
    data = carshape.Dataset.from_arrays(
        [item.image_path for item in horses],
        points,
        boxes=[item.box for item in horses],
        views=[item.view for item in horses],
    )
    model = carshape.train(data, effort=0.5, progress=False)
    calls = [partial(model.align, item.photo.read(grey=True), item.box, view=item.view) for item in data]
    return [count, duration(medians({"": calls})[""])]


def run(options: Namespace) -> None:
    horses, cars = (
        carshape.read_dataset(options.data / "horse/train.json")[:100],
        carshape.read_dataset(options.data / "cars/train.json"),
    )
    table("Number of landmarks", ["Landmarks", "`align`"], (_landmark_row(horses, count) for count in (4, 200)))

    def row(data: carshape.Dataset) -> list[object]:
        took = seconds(partial(carshape.train, data, effort=0.05, progress=False))
        return [len(data), duration(took), f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"]

    table(
        "Training at an effort of 0.05",
        ["Cars", "Time", "Peak memory so far"],
        (row(_repeated(cars, times)) for times in (1, 10)),
    )
