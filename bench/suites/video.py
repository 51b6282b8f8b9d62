"""Following one large car: its landmarks, its id, and how still it stays."""

from argparse import Namespace
from functools import partial

import cv2
import numpy as np

import carshape
from carshape._arguments import Image
from carshape._core import overlap
from carshape.video import Source
from suites.common import Case, cases, duration, medians, seconds, table
from suites.peer import for_cars


def _followed(model: carshape.Model, frames: list[Image], truths: dict[int, Case]) -> list[object]:
    """The fastest of three runs counts for each frame, so that the percentiles show the work and not the machine."""
    times = np.full(len(frames), np.inf)
    for _ in range(3):
        tracker, errors, ids, found = carshape.Tracker(model), [], set(), []
        for n, frame in enumerate(frames):
            times[n] = min(times[n], seconds(lambda: found.append(tracker.update(frame))))  # noqa: B023
            if case := truths.get(n):
                fit = max(found[n], key=lambda fit: overlap(fit.box, case.item.box), default=None)
                hit = fit is not None and overlap(fit.box, case.item.box) > 0.3
                errors.append(case.error(fit.points) if hit else 40)
                ids |= {fit.track_id} if hit else set()
    scored = [float(np.mean(errors)), len(ids)] if truths else ["", ""]
    return [
        *scored,
        len({fit.track_id for fits in found for fit in fits}),
        duration(np.median(times)),
        duration(np.quantile(times, 0.99)),
    ]


def _tracking(options: Namespace, model: carshape.Model) -> None:
    rows, predictor = [], for_cars(options, "tuned") if options.train_dlib else None
    for name in ("car-roundabout", "drift-straight"):
        data = carshape.read_dataset(options.data / f"video/{name}.json")
        frames = [photo.read() for photo in data.photos]
        truths = {(n := data.photos.index(item.photo)): Case(item, frames[n]) for item in data}
        rows.append([f"{name}, 854 x 480", *_followed(model, frames, truths)])
        if name == "drift-straight":
            thinned = {n // 3: case for n, case in truths.items() if n % 3 == 0}
            rows.append(["The same, every third frame", *_followed(model, frames[::3], thinned)])
        if predictor:
            error = np.mean([c.error(predictor.points(c)) for c in cases(options.data / f"video/{name}.json")])
            rows.append(["Tuned dlib, given a box and the view on every frame", float(error), *[""] * 4])
    frames = [frame.image for frame in Source(str(options.data / "video/highway.mp4"))]
    rows.append(["highway, 1280 x 720", *_followed(model, frames, {})])
    table(
        "Tracking colour video, unaided",
        ["Clip", "Error", "Ids of the labelled car", "All ids", "Median frame", "99th percentile"],
        rows,
    )


def _costs(options: Namespace, model: carshape.Model) -> None:
    clip, rows = cases(options.data / "video/car-roundabout.json"), []
    clip += clip[::-1]
    for name, margin in ("854 x 480", 0), ("3854 x 3480", 1500):
        frames = [cv2.copyMakeBorder(case.grey, 0, 2 * margin, 0, 2 * margin, cv2.BORDER_REPLICATE) for case in clip]
        tracker = carshape.Tracker(model, detect=False)
        tracker.add(frames[0], clip[0].item.box)
        aligns = [
            partial(model.align, frame, c.item.start_box, view=c.item.view)
            for frame, c in zip(frames, clip, strict=True)
        ]
        times = medians({"track": [partial(tracker.update, frame) for frame in frames], "align": aligns})
        rows.append([f"One car's update / one `align`, {name}", times["track"] / times["align"]])

    random, moves, resting, aligning = np.random.default_rng(0), [], [], []
    for case in cases(options.data / "cars/photos.json")[::12]:
        tracker = carshape.Tracker(model, detect=False)
        tracker.add(case.grey, case.item.start_box)
        noisy = [np.clip(case.grey + random.normal(0, 3, case.grey.shape), 0, 255).astype(np.uint8) for _ in range(50)]
        points = np.array([fit.points for frame in noisy for fit in tracker.update(frame)])
        moves += [np.nanmean(np.linalg.norm(np.diff(points, axis=0), axis=2))] if len(points) == 50 else []
        resting += [seconds(partial(tracker.update, frame)) for frame in noisy]
        aligning += [seconds(partial(model.align, frame, case.item.start_box, view=case.item.view)) for frame in noisy]
    rows.append(["The same for a car at rest", float(np.median(resting) / np.median(aligning))])
    rows.append(
        [
            f"Movement a frame in still scenes with noise of 3, mean and worst of {len(moves)} (px)",
            f"{np.mean(moves):.3f}, {np.max(moves):.3f}",
        ]
    )

    table("Tracking cost and steadiness", ["", "Measured"], rows)


def run(options: Namespace) -> None:
    model = carshape.load(options.model)
    for part in (_tracking, _costs):
        part(options, model)
