"""Another object, with default settings: a learning curve beside dlib, no views, and bad labels."""

import time
from argparse import Namespace
from dataclasses import replace

import numpy as np

import carshape
from suites import peer
from suites.common import cases, table


def _spoilt(data: carshape.Dataset, random: np.random.Generator) -> tuple[carshape.Dataset, set[object]]:
    """In 5% of the objects, two pairs of points are swapped or three points are thrown anywhere in the box."""
    items, chosen = list(data), random.choice(len(data), len(data) // 20, replace=False)
    for n in chosen:
        points, moved = items[n].points.copy(), random.choice(len(data.names), 4, replace=False)
        if n % 2:
            points[moved] = points[moved[::-1]]
        else:
            points[moved[:3]] = items[n].box[:2] + random.uniform(size=(3, 2)) * items[n].box[2:]
        items[n] = replace(items[n], points=points)
    return replace(data, items=items), {items[n].id for n in chosen}


def run(options: Namespace) -> None:
    data, test = (carshape.read_dataset(options.data / f"horse/{name}.json") for name in ("train", "test"))
    test_cases, random = cases(options.data / "horse/test.json"), np.random.default_rng(0)
    order, (spoilt, bad) = random.permutation(len(data)), _spoilt(data, random)
    variants = {
        f"{count} horses": data.subset(data[n] for n in sorted(order[:count])) for count in (len(data), 150, 50, 20)
    }
    variants |= {
        "All, without views": replace(data, items=[replace(item, view=None) for item in data]),
        "All, 5% mislabelled": spoilt,
    }

    def row(name: str, own: carshape.Dataset) -> list[object]:
        began = time.perf_counter()
        model = carshape.train(own, progress=False)
        took, theirs = time.perf_counter() - began, ""
        if options.train_dlib and "All" not in name:
            predictor = peer.predictor(f"horses-{len(own)}", own, tuned=True)
            theirs = float(np.mean([case.error(predictor.points(case)) for case in test_cases]))
        listed = {suspect.item.id for suspect in model.summary.suspects}
        suspects = f"{len(listed)}, with {len(listed & bad)} of the {len(bad)} bad" if own is spoilt else len(listed)
        return [name, carshape.evaluate(model, test).mean, theirs, f"{took:.0f} s", suspects]

    table(
        "Horses",
        ["Trained on", "Error on horse/test", "Tuned dlib", "Training", "Suspects"],
        (row(*variant) for variant in variants.items()),
    )
