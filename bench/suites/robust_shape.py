"""The experiments of Li, Gu and Kanade's section 5.3, and pictures like their Figures 2, 4 and 5."""

from argparse import Namespace
from pathlib import Path

import cv2
import numpy as np

import carshape
from carshape import drawing, shape, synthetic
from carshape._arguments import Floats
from carshape.images import write_image
from suites.common import Case, cases, figure, table

METHODS, VIEWS, NOISES = ("asm", "btsm", "bpsi"), ("half_front", "profile", "half_back"), (0, 5, 10, 15, 20)


def _start(model: carshape.Model, case: Case, noise: float, random: np.random.Generator) -> Floats:
    """The mean shape at the true pose, with noise on each landmark."""
    landmarks = model.landmarks(case.item.view)
    mean, truth = model.shape_model(case.item.view).mean @ [1, 1j], case.item.points[landmarks] @ [1, 1j]
    known = ~np.isnan(truth)
    posed = np.polyval(np.linalg.lstsq(np.c_[mean[known], np.ones(known.sum())], truth[known])[0], mean)
    start = np.full_like(case.item.points, np.nan)
    start[landmarks] = np.c_[posed.real, posed.imag] + random.normal(0, noise * case.unit, (len(landmarks), 2))
    return start


def _errors(model: carshape.Model, own: list[Case], noise: float) -> dict[str, Floats]:
    """For each method, cars x landmarks, with right-hand views under their left-hand names."""
    random, mirror = np.random.default_rng(noise), np.arange(len(model.names)) ^ 1
    starts = [_start(model, case, noise, random) for case in own]

    def errors(case: Case, start: Floats, method: str) -> Floats:
        found = case.errors(model.align(case.grey, start=start, view=case.item.view, method=method).points)
        return found[mirror] if case.item.view.endswith("right") else found

    return {method: np.array([errors(*pair, method) for pair in zip(own, starts, strict=True)]) for method in METHODS}


def _plots(model: carshape.Model, results: dict[tuple[str, str, int], dict[str, Floats]], folder: Path) -> None:
    by_landmark, by_noise, side_by_side = figure(2, 3, (12, 7)), figure(2, 3, (10, 5)), figure(1, 2, (10, 3.4))
    for row, name in enumerate(("photos", "occluded")):
        for column, view in enumerate(VIEWS):
            landmarks, bars, curves = (
                model.landmarks(f"{view}_left"),
                by_landmark[1][row, column],
                by_noise[1][row, column],
            )
            for n, method in enumerate(METHODS):
                rmse = np.sqrt(np.nanmean(results[name, view, 5][method][:, landmarks] ** 2, axis=0))
                bars.bar(np.arange(len(landmarks)) + 0.27 * (n - 1), rmse, 0.27, label=method)
                curves.plot(
                    NOISES, [np.nanmean(results[name, view, noise][method]) for noise in NOISES], "o-", label=method
                )
            bars.set_xticks(
                range(len(landmarks)), [model.names[k] for k in landmarks], rotation=60, ha="right", fontsize=7
            )
            bars.set(title=f"{view}, {name}", ylabel="RMSE (px)")
            curves.set(title=f"{view}, {name}", xlabel="Start noise (px)", ylabel="Error (px)", ylim=(0, None))
        btsm, bpsi = (
            np.concatenate([np.nanmean(results[name, view, 5][m], axis=1) for view in VIEWS]) for m in METHODS[1:]
        )
        axes, order = side_by_side[1][0, row], np.argsort(btsm)
        axes.plot(btsm[order], label="btsm", color="tab:orange")
        axes.plot(bpsi[order], ".", label="bpsi", color="tab:green")
        axes.plot(np.polyval(np.polyfit(range(len(order)), bpsi[order], 3), range(len(order))), color="tab:green")
        axes.set(title=name, xlabel="Cars, by btsm's error", ylabel="Error (px)")
    for (page, axes), name in (by_landmark, "landmarks"), (by_noise, "start-noise"), (side_by_side, "sorted"):
        axes[0, 0].legend()
        page.savefig(folder / f"paper-{name}.png")


def _pictures(model: carshape.Model, folder: Path) -> None:
    """On a rendered car, since the photos may not be redistributed."""
    image, truth = synthetic.photo(3, azimuth=42, hidden=True)
    landmarks, shapes = model.landmarks(truth.view), model.shape_model(truth.view)
    points, maps = truth.points[landmarks], model.posterior_maps(image, truth.view)
    near = [np.linalg.norm(np.indices(image.shape[:2])[::-1].T - p, axis=2).T < 45 for p in points]
    observed = np.array(
        [cv2.minMaxLoc(cv2.blur(maps[..., k], (5, 5)), mask.astype(np.uint8))[3] for k, mask in enumerate(near)], float
    )
    edges = [(landmarks.index(a), landmarks.index(b)) for a, b in model.skeleton if a in landmarks and b in landmarks]
    consensus = drawing.draw_consensus(
        image, observed, shapes.fit(observed, method="bpsi", keep_hypotheses=True), edges
    )
    partial: shape.ShapeFit = shapes.fit(np.where(np.arange(14)[:, None] % 3 == 0, points, np.nan), method="em")
    ellipses = drawing.draw_ellipses(image, partial.points[~partial.inliers], partial.covariance[~partial.inliers])
    drawing.discs(ellipses, points[partial.inliers], 4, drawing.RED)
    chosen = [
        maps[..., landmarks.index(model.names.index(name))] for name in ("left_front_wheel", "right_windscreen_top")
    ]
    heat = [cv2.applyColorMap((255 * one / one.max()).astype(np.uint8), cv2.COLORMAP_INFERNO) for one in chosen]
    write_image(
        folder / "paper-pictures.jpg", drawing.contact_sheet([p[80:, 60:-60] for p in (ellipses, consensus, *heat)], 2)
    )


def _cleaning(model: carshape.Model, own: list[Case]) -> None:
    view, random = "half_front_left", np.random.default_rng(0)
    truth = np.array([case.item.points[model.landmarks(view)] / case.unit for case in own if case.item.view == view])
    truth, rows = np.tile(truth[~np.isnan(truth).any(axis=(1, 2))], (10, 1, 1)), []
    for wrong in (0, 2, 4, 5):
        turns = random.uniform(0, 2 * np.pi, truth.shape[:2])
        lengths = random.uniform(20, 60, truth.shape[:2]) * (random.random(truth.shape[:2]).argsort(axis=1) < wrong)
        seen = (
            truth
            + random.normal(0, 1.5, truth.shape)
            + lengths[..., None] * np.stack([np.cos(turns), np.sin(turns)], axis=-1)
        )
        fits = [
            model.shape_model(view).fit_many(seen, noise=1.5, method=method)
            for method in ("gaussian", "bpsi", "ransac")
        ]
        rows.append([wrong, *(float(np.linalg.norm(fit.points - truth, axis=2).mean()) for fit in fits)])
    table(
        "Cleaning real half-front shapes with 1.5 px of noise",
        ["Points wrong by 20 to 60 px", "`gaussian`", "`bpsi`", "`ransac`"],
        rows,
    )


def run(options: Namespace) -> None:
    model, sets = (
        carshape.load(options.model),
        {name: cases(options.data / f"cars/{name}.json") for name in ("photos", "occluded")},
    )
    results = {
        (name, view, noise): _errors(model, [case for case in own if case.item.view.startswith(view)], noise)
        for name, own in sets.items()
        for view in VIEWS
        for noise in NOISES
    }
    rows = [
        [
            name,
            view,
            *(
                float(np.nanmean(results[name, view, noise][method], axis=1).mean())
                for noise in (5, 20)
                for method in METHODS
            ),
        ]
        for name in sets
        for view in VIEWS
    ]
    table(
        "From the mean shape at the true pose",
        ["Set", "View", *(f"`{m}`, {noise} px" for noise in (5, 20) for m in METHODS)],
        rows,
    )
    rows = [
        [
            name,
            *(
                float(
                    np.mean(
                        [c.error(model.align(c.grey, c.item.start_box, view=c.item.view, method=m).points) for c in own]
                    )
                )
                for m in METHODS
            ),
        ]
        for name, own in sets.items()
    ]
    table("From a rough box, all views", ["Set", *(f"`{m}`" for m in METHODS)], rows)
    _cleaning(model, cases(options.data / "cars/catalogue.json"))
    _plots(model, results, options.plots)
    _pictures(model, options.plots)
