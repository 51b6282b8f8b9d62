"""Finding vehicles, beside YOLOX-Nano."""

from argparse import Namespace
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

import carshape
from suites.common import RoadSet, duration, empty_photos, entries, medians, table
from suites.yolox import Yolox

SETS = ("dash_test", "kitti_test", "high_test", "weather_test")
_BANDS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.01)


def _row(name: str, figures: list[dict[str, float]]) -> list[object]:
    return [
        name,
        *(
            f"{own:.3f}"
            for own in (
                *(own["ap"] for own in figures),
                *(figures[0][key] for key in ("ap_night", "precision", "kind_right")),
            )
        ),
    ]


def _reliability(road: RoadSet, found: list[list[dict]]) -> list[str]:
    results = road.scorer["clipped"](
        road.labels, [own | {"image_id": n} for n, group in zip(road.images, found, strict=True) for own in group]
    )
    pairs, _ = road.scorer["ranked"](road.labels["annotations"], results, 24)
    bands, right = (
        np.digitize([own["score"] for _, own in pairs], _BANDS),
        np.array([truth is not None for truth, _ in pairs]),
    )
    return [f"{right[bands == band].mean():.2f}" for band in range(1, len(_BANDS))]


def _accuracy(options: Namespace, model: carshape.Model, peer: Yolox, sets: list[RoadSet]) -> None:
    rows = []
    for name, settings in ("carshape", {}), ("carshape, `min_size=24`", {"min_size": 24}):
        found = [
            [entries(model.detect(image, threshold=0, **settings)) for image in road.images.values()] for road in sets
        ]
        rows.append(_row(name, [road.score_images("detect", own) for road, own in zip(sets, found, strict=True)]))
    scaled = [
        [
            road.score_images("detect", [peer(image, 0.02, scale) for image in road.images.values()])
            for scale in (0.75, 1, 1.5)
        ]
        for road in sets
    ]
    rows.append(
        _row("YOLOX-Nano, best of three sizes", [max(own, key=lambda figures: figures["ap"]) for own in scaled])
    )
    table("Finding vehicles", ["`ap` on", *SETS, "Dash at night", "Dash `precision`", "Dash `kind_right`"], rows)
    bands = [f"{low} to {min(high, 1)}" for low, high in pairwise(_BANDS)]
    table(
        "The share that is right",
        ["Score", *bands],
        [[name, *_reliability(road, own)] for name, road, own in zip(SETS, sets, found, strict=True)],
    )
    empty = empty_photos(carshape.read_dataset(options.data / "cars/street_test.json"))
    false = 10 * np.mean([len(model.detect(photo.read())) for photo in empty])
    print(f"\nFalse vehicles in ten car-free photos: {false:.2f}")


def _times(model: carshape.Model, peer: Yolox, dash: RoadSet) -> None:
    rows = []
    for width, count in (768, 200), (1920, 20), (3840, 6):
        images = [cv2.resize(image, (width, width * 9 // 16)) for image in list(dash.images.values())[:count]]
        detect = partial(model.detect, camera=carshape.Camera(0.8 * width, 0.8 * width, width / 2, width * 9 / 32))
        finders = {"ours": detect, "peer": peer, "shrunk": partial(peer, scale=768 / width)}
        ours, theirs, shrunk = medians(
            {name: [partial(find, image) for image in images] for name, find in finders.items()}, 3
        ).values()
        rows.append([f"{width} x {width * 9 // 16}", duration(ours), duration(theirs), ours / theirs, duration(shrunk)])
    header = ["Frame", f"carshape ({carshape.cpu_level()})", "YOLOX-Nano", "Ratio", "YOLOX-Nano, shrunk to 768 px"]
    table("The time of `detect`, with landmarks and poses", header, rows)


def run(options: Namespace) -> None:
    model, peer, sets = carshape.load(options.model), Yolox(options), [RoadSet(options, name) for name in SETS]
    _accuracy(options, model, peer, sets)
    _times(model, peer, sets[0])
