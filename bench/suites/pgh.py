"""The PGH paper's experiments: search in clutter (section 4.1), the rank study (Table 2), and real photos."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import carshape
from carshape import drawing, pgh
from carshape._arguments import Floats, Image
from carshape.images import write_image
from carshape.synthetic import wireframe
from suites.common import Case, cases, duration, medians, table

SCENES = 300
STARTS = {
    "Moved 100 px, 30°": {"shift": (100, 100), "degrees": 30},
    "Moved 15 px": {"shift": (15, 0)},
    "Twice the size": {"scale": 2},
    "1.5 times, 60°": {"scale": 1.5, "degrees": 60},
}
Search = Callable[[Floats, "Floats | None"], pgh.Found]


def _success(search: Search, mean: Floats, start: dict | None, broken: bool = False) -> str:
    random, hits = np.random.default_rng(1), 0
    for _ in range(SCENES):
        truth = wireframe.hatchback(random)
        if start is None:
            truth = wireframe.moved(
                truth, shift=random.uniform(-60, 60, 2), degrees=random.uniform(0, 360), scale=random.uniform(0.7, 1.4)
            )
        found = search(
            wireframe.scene(truth, random, broken=broken), None if start is None else wireframe.moved(mean, **start)
        )
        hits += np.linalg.norm(found.points - truth, axis=1).mean() < 5
    return f"{hits / SCENES:.0%}"


def _picture(searches: dict[str, Search], ours: pgh.Model, mean: Floats, path: Path) -> None:
    random = np.random.default_rng(2)
    scene, start = (
        wireframe.scene(wireframe.hatchback(random), random),
        wireframe.moved(mean, **STARTS["Moved 100 px, 30°"]),
    )
    pictures = {
        "Labels for the roof's near edge": drawing.colour_copy(
            pgh.draw_labels(scene, ours.label(scene)[:, 3], (512, 512))
        )
    }
    for name in ("Nearest edge", "The paper's", "Ours"):
        picture = pictures[name] = np.full((512, 512, 3), 255, np.uint8)
        for segments, colour, thickness in (
            (scene, (130, 130, 130), 1),
            (start[wireframe.EDGES], drawing.FILLED_IN, 1),
            (searches[name](scene, start).points[wireframe.EDGES], (200, 80, 0), 2),
        ):
            drawing.lines(picture, segments, colour, thickness)
    for name, picture in pictures.items():
        drawing.caption(picture, name, (0, 0), 0.7)
    write_image(
        path,
        cv2.resize(
            drawing.contact_sheet(list(pictures.values()), 2), None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA
        ),
    )


def _clutter(shapes: Floats, folder: Path) -> None:
    random, mean = np.random.default_rng(0), shapes.mean(axis=0)
    paper = pgh.train(shapes, wireframe.EDGES, binning=pgh.PAPER, labels="summed")
    ours = pgh.train(
        shapes, wireframe.EDGES, [wireframe.scene(shape, random, broken=n % 2 == 1) for n, shape in enumerate(shapes)]
    )
    searches = {
        "Nearest edge": partial(paper.search, method="nearest_edge"),
        "The paper's": partial(paper.search, method="paper"),
        "Ours, without proposals": partial(ours.search, propose=False, reaches=[150] * 4 + [60, 24, 12, 6, 4]),
        "Ours": ours.search,
    }
    rows = [[name, *(_success(search, mean, start) for start in STARTS.values())] for name, search in searches.items()]
    rows.append(
        [
            "Ours, edges in pieces and 15% missing",
            *(_success(ours.search, mean, start, True) for start in STARTS.values()),
        ]
    )
    table(f"Scenes that end within 5 px, of {SCENES}", ["", *STARTS], rows)
    print(f"\nWith no start, any angle and 0.7 to 1.4 times the trained size: {_success(ours.search, mean, None)}.")
    _picture(searches, ours, mean, folder / "pgh-search.jpg")


def _mean_rank(shapes: Floats, binning: pgh.Binning, labels: str = "summed", clutter: int = 0) -> float:
    """How many segments are labelled better for an edge than the edge itself is, over unseen poses."""
    model, random = pgh.train(shapes, wireframe.EDGES, binning=binning, labels=labels), np.random.default_rng(3)
    ranks = []
    for _ in range(100):
        scores = model.label(np.r_[wireframe.hatchback(random)[wireframe.EDGES], wireframe.clutter(random, clutter)])
        ranks.append((scores > np.diag(scores)).sum(axis=0))
    return float(np.mean(ranks))


def _ranks(shapes: Floats) -> None:
    changes = [
        {},
        *({"radius": r} for r in (50, 200)),
        *({"angle_bins": n} for n in (4, 8, 64, 200)),
        *({"distance_bins": n} for n in (4, 32)),
    ]
    changes += [{"distance": "unsigned"}, {"distance": "radial"}, {"along_bins": 3}]
    rows = [
        [
            ", ".join(f"{name} {value}" for name, value in change.items())
            or "radius 100, 32 x 16 bins, signed, summed",
            *(_mean_rank(shapes, replace(pgh.PAPER, **change), clutter=n) for n in (0, 200)),
        ]
        for change in changes
    ]
    rows.append(["one blurred example", *(_mean_rank(shapes, pgh.PAPER, "blurred", n) for n in (0, 200))])
    table("Mean rank of the true segment (0 is best)", ["Histogram", "Clean", "In clutter"], rows)


def _photos(model: carshape.Model, photos: list[Case]) -> None:
    def error(images: list[Image], **recipe: str) -> float:
        return float(
            np.mean(
                [
                    c.error(model.align(i, c.item.start_box, view=c.item.view, **recipe).points)
                    for c, i in zip(photos, images, strict=True)
                ]
            )
        )

    def fused(case: Case, image: Image) -> Floats:
        """The default fit, and a PGH search from it, weighed by their covariances."""
        first = model.align(image, case.item.start_box, view=case.item.view)
        second, points = model.align(image, start=first, method="pgh"), first.points.copy()
        for k in model.landmarks(first.view):
            points[k] += first.covariance[k] @ np.linalg.solve(
                first.covariance[k] + second.covariance[k], second.points[k] - points[k]
            )
        return points

    greys, methods = [case.grey for case in photos], ("pgh", "grey_profile", "strongest_edge", "nearest_edge")
    times = medians(
        {
            m: [partial(model.align, c.grey, c.item.start_box, view=c.item.view, method=m) for c in photos]
            for m in methods
        },
        2,
    )
    rows = [
        [f"`{m}`", *(error(greys, method=m, regulariser=r) for r in ("ransac", "btsm", "asm")), duration(times[m])]
        for m in methods
    ]
    table(
        "Photos, all views, from a rough box", ["Observer", "`ransac` (its default)", "`btsm`", "`asm`", "Time"], rows
    )
    changes = {
        "As they are": greys,
        "Blurred, sigma 3": [cv2.GaussianBlur(g, (0, 0), 3) for g in greys],
        "An eighth as bright": [g // 8 for g in greys],
        "Inverted": [255 - g for g in greys],
    }
    rows = [
        [
            name,
            error(images),
            float(np.mean([c.error(fused(c, i)) for c, i in zip(photos, images, strict=True)])),
            error(images, method="pgh"),
        ]
        for name, images in changes.items()
    ]
    table("PGH evidence added to the default method", ["Photos", "`robust`", "With PGH", "`pgh` alone"], rows)


def run(options: Namespace) -> None:
    random = np.random.default_rng(0)
    shapes = np.array([wireframe.hatchback(random) for _ in range(100)])
    _clutter(shapes, options.plots)
    _ranks(shapes)
    _photos(carshape.load(options.model), cases(options.data / "cars/photos.json"))
