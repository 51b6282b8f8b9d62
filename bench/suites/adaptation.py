"""Adapting the bundled model to a few photos. The test sets lend them here, and never to the bundled model."""

import time
from argparse import Namespace
from dataclasses import replace

import numpy as np

import carshape
from suites.common import RoadSet, entries, table

_PHOTOS = 30


def _split(data: carshape.Dataset, count: int) -> tuple[carshape.Dataset, carshape.Dataset]:
    chosen = set(np.random.default_rng(0).permutation(np.array(data.photos, object))[:count])
    few, rest = (
        replace(
            data,
            items=[i for i in data if (i.photo in chosen) == side],
            photos=[p for p in data.photos if (p in chosen) == side],
        )
        for side in (True, False)
    )
    return few, rest


def _timed(data: carshape.Dataset, start: carshape.Model | None) -> tuple[carshape.Model, str]:
    began = time.perf_counter()
    return carshape.train(data, start=start, papers=False, progress=False), f"{time.perf_counter() - began:.0f} s"


def _photos(options: Namespace, model: carshape.Model) -> list[list[object]]:
    photos, catalogue = (carshape.read_dataset(options.data / f"cars/{name}.json") for name in ("photos", "catalogue"))
    (few, rest), dash = _split(photos, _PHOTOS), RoadSet(options, "dash_test")
    adapted, took = _timed(few, model)

    def ap(own: carshape.Model) -> float:
        return dash.score_images("detect", [entries(own.detect(i, threshold=0)) for i in dash.images.values()])["ap"]

    return [
        ["30 of photos: error on the rest", *(carshape.evaluate(m, rest).mean for m in (model, adapted)), took],
        ["Error on catalogue", *(carshape.evaluate(m, catalogue).mean for m in (model, adapted)), ""],
        ["`ap` on dash_test", *(f"{ap(m):.3f}" for m in (model, adapted)), ""],
    ]


def _new_landmark(options: Namespace, model: carshape.Model) -> list[list[object]]:
    """A base model is trained without the mirrors. Its peer has them from the start, and the same effort."""
    cars, test = (carshape.read_dataset(options.data / f"cars/{name}.json") for name in ("train", "catalogue"))
    new = ["left_mirror", "right_mirror"]
    usual, base = (
        carshape.train(data, effort=0.3, papers=False, progress=False)
        for data in (cars, cars.renamed_to([name for name in cars.names if name not in new]))
    )
    adapted, took = _timed(_split(cars, _PHOTOS)[0], base)
    errors = (carshape.evaluate(m, test.renamed_to(new)).mean for m in (usual, adapted))
    return [["The mirrors: from all 2,609 cars, and added from 30", *errors, took]]


def _boxes(options: Namespace, model: carshape.Model) -> list[list[object]]:
    data = carshape.read_dataset(options.data / "road/high_test.json")
    cameras = [photo.path.stem.rpartition("_")[0] for photo in data.photos]
    own = [photo for photo, name in zip(data.photos, cameras, strict=True) if name == max(cameras, key=cameras.count)]
    few, rest = _split(replace(data, photos=own), 2 * len(own) // 3)
    adapted, took = _timed(few, model)
    return [
        [
            f"Boxes in {len(few.photos)} photos of one camera of high_test: `ap` on its other {len(rest.photos)}",
            *(f"{carshape.evaluate(m, rest)['ap']:.3f}" for m in (model, adapted)),
            took,
        ]
    ]


def _horses(options: Namespace, model: carshape.Model) -> list[list[object]]:
    data, test = (carshape.read_dataset(options.data / f"horse/{name}.json") for name in ("train", "test"))
    rows = []
    for count in 20, 50:
        (cold, _), (warm, took) = (_timed(_split(data, count)[0], start) for start in (None, model))
        errors = (carshape.evaluate(m, test).mean for m in (cold, warm))
        rows.append([f"{count} horses: error from nothing, and with a head start", *errors, took])
    return rows


def run(options: Namespace) -> None:
    model = carshape.load(options.model)
    rows = (row for part in (_photos, _boxes, _horses, _new_landmark) for row in part(options, model))
    table("Adapting", ["", "Before", "After", "Training"], rows)
