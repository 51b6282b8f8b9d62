"""Growth with the length of a video, the number of landmarks and the number of training objects."""

import resource
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import carshape
from carshape import synthetic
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
    model = carshape.train(data, effort=0.1, progress=False)
    calls = [partial(model.align, item.photo.read(grey=True), item.box, view=item.view) for item in data]
    return [count, duration(medians({"": calls})[""])]


def _long_video(model: carshape.Model) -> None:
    frames = [frame[::2, ::2, 1].copy() for frame, _ in synthetic.drive(50)]
    frames += frames[::-1]
    tracker, resident = carshape.Tracker(model), []
    for n in range(100_000):
        tracker.update(frames[n % len(frames)])
        if n in (999, 99_999):
            resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize())
    print(f"\nResident memory grew by {(resident[1] - resident[0]) / 1e6:.1f} MB from frame 1,000 to 100,000.")


def run(options: Namespace) -> None:
    _long_video(carshape.load(options.model))
    horses, cars = (
        carshape.read_dataset(options.data / "horse/train.json")[:100],
        carshape.read_dataset(options.data / "cars/train.json"),
    )
    table("Number of landmarks", ["Landmarks", "`align`"], (_landmark_row(horses, count) for count in (4, 200)))

    def row(data: carshape.Dataset) -> list[object]:
        took = seconds(partial(carshape.train, data, effort=0.02, progress=False))
        return [len(data), duration(took), f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"]

    table(
        "Training at an effort of 0.02",
        ["Cars", "Time", "Peak memory so far"],
        (row(_repeated(cars, times)) for times in (1, 10)),
    )
