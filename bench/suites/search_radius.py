"""Where partial shape inference leads ASM and BTSM: the search radius against the share of landmarks that are hidden.

The paper's loop is run here on the forest's posterior maps, so that the radius is free.
"""

from argparse import Namespace
from collections import defaultdict

import cv2
import numpy as np

import carshape
from carshape import _core
from carshape._arguments import Floats, Image
from suites.common import cases, figure, table

METHODS, RADII, SHARES = ("asm", "btsm", "bpsi"), (10, 20, 40, 60), (0, 0.2, 0.4)
_ROUNDS, _PATCH, _START_NOISE = 3, 18, 5


def _hidden(image: Image, points: Floats, share: float, random: np.random.Generator) -> Image:
    """Neighbouring landmarks are covered by other parts of the same photo."""
    order = np.argsort(np.linalg.norm(points - random.choice(points), axis=1))
    mask = np.zeros_like(image)
    for point in points[order[: round(share * len(points))]]:
        cv2.circle(mask, point.astype(int).tolist(), _PATCH, (1,), cv2.FILLED)
    return np.where(mask > 0, image[::-1, ::-1], image)


def _peaks(maps: Floats, points: Floats, radius: int) -> Floats:
    found = []
    for own, point in zip(maps, points, strict=True):
        left, top = np.clip(point.round().astype(int) - radius, 0, np.array(own.shape[::-1]) - 1)
        found.append(
            np.add(cv2.minMaxLoc(own[top : top + 2 * radius + 1, left : left + 2 * radius + 1])[3], (left, top))
        )
    return np.array(found, float)


def run(options: Namespace) -> None:
    model, random, errors = carshape.load(options.model), np.random.default_rng(0), defaultdict(list)
    for case in [c for c in cases(options.data / "cars/photos.json") if c.item.view.startswith("half")][::2]:
        view, (window, step, origin) = case.item.view, _core.standard_window(case.grey, case.item.box, 60)
        truth, prior = (case.item.points[model.landmarks(view)] - origin) / step, model.shape_model(view)
        start = prior.fit(truth, method="gaussian", noise=30).points + random.normal(0, _START_NOISE, truth.shape)
        for share in SHARES:
            image = _hidden(window, truth[np.isfinite(truth[:, 0])], share, random)
            maps = [cv2.blur(own, (5, 5)) for own in np.moveaxis(model.posterior_maps(image, view), 2, 0)]
            for radius, method in ((radius, method) for radius in RADII for method in METHODS):
                points = start
                for _ in range(_ROUNDS):
                    points = prior.fit(_peaks(maps, points, radius), method=method).points
                errors[share, radius, method].append(np.nanmean(np.linalg.norm(points - truth, axis=1).clip(0, 40)))
    means = {key: float(np.mean(own)) for key, own in errors.items()}
    table(
        "Error of `asm`, `btsm` and `bpsi` by search radius",
        ["Hidden", *(f"{radius} px" for radius in RADII)],
        [[f"{s:.0%}", *(", ".join(f"{means[s, r, m]:.1f}" for m in METHODS) for r in RADII)] for s in SHARES],
    )
    page, (panels,) = figure(1, len(SHARES), (10, 3))
    for axes, share in zip(panels, SHARES, strict=True):
        for method in METHODS:
            axes.plot(RADII, [means[share, radius, method] for radius in RADII], "o-", label=method)
        axes.set(title=f"{share:.0%} hidden", xlabel="Search radius (px)", ylabel="Error (px)", ylim=(0, None))
    panels[0].legend()
    page.savefig(options.plots / "paper-radius.png")
