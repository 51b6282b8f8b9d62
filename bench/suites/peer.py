"""dlib's shape predictor."""

import pickle
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

import dlib
import numpy as np

from carshape import shape
from carshape._arguments import Floats, Image, Numbers
from carshape._files import write
from carshape.datasets import Dataset, read_dataset
from carshape.training.mirror import named_pairs
from suites.common import BUILD, Call, Case, cases_of

Example = tuple[Image, Numbers, Floats]
TUNED = {
    "cascade_depth": 15,
    "nu": 0.06,
    "feature_pool_size": 800,
    "feature_pool_region_padding": 0.1,
    "num_test_splits": 50,
    "oversampling_amount": 4,
}
COPIES = {False: 2, True: 8}  # of each object, by whether it is tuned; each has a rough box of its own


def rectangle(box: Numbers) -> dlib.rectangle:
    x, y, width, height = box
    return dlib.rectangle(round(x), round(y), round(x + width), round(y + height))


def _pooled(view: str) -> str:
    return view.replace("right", "left")


class Predictor:
    """One for each view, with mirror pairs pooled and a symmetric view trained both ways round."""

    def __init__(self, scheme: Dataset, training: Sequence[Case], *, tuned: bool, brief: bool = False) -> None:
        """A `brief` one is of the full size, and so as fast, but is not accurate."""
        self.mirror, self.views = named_pairs(scheme), {}
        options, random = dlib.shape_predictor_training_options(), np.random.default_rng(0)
        for name, value in (TUNED if tuned else {}).items():
            setattr(options, name, value)
        if brief:
            options.oversampling_amount, options.num_test_splits = 2, 3
        for view in sorted({_pooled(case.item.view) for case in training}):
            own = [case for case in training if _pooled(case.item.view) == view]
            facing = [self._facing(case, case.item.box) for case in own]
            if "left" not in view:
                facing += [self._mirrored(*example) for example in facing]
            landmarks = np.flatnonzero(np.isfinite([points[:, 0] for _, _, points in facing]).mean(axis=0) > 0.1)
            # dlib trains very slowly on absent parts, so a shape model fills them in.
            shapes = np.array([points[landmarks] for _, _, points in facing])
            shapes = np.where(np.isnan(shapes), shape.learn(shapes).fit_many(shapes, method="gaussian").points, shapes)
            facing = [(image, box, whole) for (image, box, _), whole in zip(facing, shapes, strict=True)]
            facing = facing[:6] if brief else facing
            images, objects = [], []
            for n, (image, (x, y, *size), points) in enumerate(facing * (1 if brief else COPIES[tuned])):
                rough = size * np.exp(random.normal(0, 0.06, 2))
                corner = np.add((x, y), (size - rough) / 2) + random.normal(0, 0.04, 2) * size
                parts = [dlib.point(*p) for p in np.round(points).astype(int).tolist()]
                occluded = tuned and n // len(facing) % 2 == 1
                images.append(
                    _occluded(image, points, facing[random.integers(len(facing))][0], random) if occluded else image
                )
                objects.append([dlib.full_object_detection(rectangle((*corner, *rough)), parts)])
            self.views[view] = dlib.train_shape_predictor(images, objects, options), landmarks

    def _mirrored(self, image: Image, box: Numbers, points: Floats) -> Example:
        last = image.shape[1] - 1
        return image[:, ::-1].copy(), (last - box[0] - box[2], *box[1:]), points[self.mirror] * (-1, 1) + (last, 0)

    def _facing(self, case: Case, box: Numbers) -> Example:
        example = case.grey, box, case.item.points
        return self._mirrored(*example) if "right" in case.item.view else example

    def call(self, case: Case) -> Call:
        """The bare call: mirroring the image and reading the points out are not timed."""
        image, box, _ = self._facing(case, case.item.start_box)
        predict, region = self.views[_pooled(case.item.view)][0], rectangle(box)
        return lambda: predict(image, region)

    def points(self, case: Case) -> Floats:
        points = np.full_like(case.item.points, np.nan)
        points[self.views[_pooled(case.item.view)][1]] = [(p.x, p.y) for p in self.call(case)().parts()]
        return self._mirrored(case.grey, case.item.box, points)[2] if "right" in case.item.view else points


def _kept(name: str, brief: bool, train: Callable[[], Any]) -> Any:
    """Kept under build/, since a full training takes up to most of an hour. Delete the file to train afresh."""
    path = BUILD / f"dlib-{name}{'-brief' if brief else ''}.pickle"
    if not path.exists():
        write(path, pickle.dumps(train()))
    return pickle.loads(path.read_bytes())


def predictor(name: str, data: Dataset, *, tuned: bool, brief: bool = False) -> Predictor:
    return _kept(name, brief, lambda: Predictor(data, cases_of(data), tuned=tuned, brief=brief))


def for_cars(options: Namespace, kind: str) -> Predictor:
    data = read_dataset(options.data / "cars/train.json")
    return predictor(kind, data, tuned=kind == "tuned", brief=not options.train_dlib)


def _occluded(image: Image, points: Floats, other: Image, random: np.random.Generator) -> Image:
    image = image.copy()
    for x, y in random.permutation(points)[:2].astype(int):
        half = random.integers(15, 40, 2)
        patch = image[max(y - half[1], 0) : max(y + half[1], 0), max(x - half[0], 0) : max(x + half[0], 0)]
        source = other[: patch.shape[0], : patch.shape[1]]
        patch[: source.shape[0], : source.shape[1]] = source
    return image
