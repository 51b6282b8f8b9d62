"""Tracking in traffic beside YOLOX-Nano and ByteTrack, and speeds."""

import tempfile
from argparse import Namespace
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import carshape
from carshape import synthetic
from carshape._core import overlap
from suites.common import RoadSet, duration, entries, seconds, table
from suites.yolox import Yolox, byte_track

CLIPS = {"clip_town": 10, "clip_parked": 10, "clip_overpass": 30}  # frames a second


def follow(
    model: carshape.Model, frames: list, rate: float, camera: carshape.Camera | None
) -> tuple[list[list[carshape.Fit]], np.ndarray]:
    """The fastest of three runs counts for each frame, so that the percentiles show the work and not the machine."""
    times = np.full(len(frames), np.inf)
    for _ in range(3):
        tracker, found = carshape.Tracker(model, camera=camera), []
        for n, frame in enumerate(frames):
            times[n] = min(times[n], seconds(lambda: found.append(tracker.update(frame, n / rate))))  # noqa: B023
    return found, times


def velocity_errors(road: RoadSet, found: list[list[carshape.Fit]], rate: float) -> list[float]:
    """The true velocity is the difference of the labelled positions, two frames each way."""
    cars = {(own["track_id"], own["image_id"]): own for own in road.labels["annotations"] if "position" in own}
    errors = []
    for (track, frame), car in cars.items():
        before, after = cars.get((track, frame - 2)), cars.get((track, frame + 2))
        fit = max(found[frame - 1], key=lambda fit: overlap(fit.box, car["bbox"]), default=None)
        if (
            before
            and after
            and max(car["bbox"][2:]) >= 48
            and fit
            and overlap(fit.box, car["bbox"]) >= 0.5
            and fit.pose
            and fit.pose.speed is not None
        ):
            errors.append(
                np.linalg.norm(fit.pose.velocity - np.subtract(after["position"], before["position"]) * rate / 4)
            )
    return errors


def _clips(options: Namespace, model: carshape.Model) -> None:
    peer, rows, velocities = Yolox(options), [], []
    for name, rate in CLIPS.items():
        road = RoadSet(options, name)
        frames, detections = list(road.images.values()), []
        camera = road.cameras.get(1) or carshape.calibrate(model, frames)
        found, times = follow(model, frames, rate, camera)
        velocities += velocity_errors(road, found, rate)
        peer_time = np.mean([seconds(lambda: detections.append(peer(frame, 0.1))) for frame in frames])  # noqa: B023
        theirs = max(
            road.score_images("track", byte_track(detections, level, rate))["idf1"] for level in (0.3, 0.4, 0.5, 0.6)
        )
        ours = road.score_images("track", map(entries, found))
        rows.append(
            [
                name,
                f"{ours['idf1']:.3f}",
                f"{theirs:.3f}",
                ours["switches"],
                duration(times.mean()),
                duration(peer_time),
                times.mean() / peer_time,
            ]
        )
    table(
        "Tracking in traffic", ["Clip", "`idf1`", "The peer's", "Switches", "Mean frame", "The peer's", "Ratio"], rows
    )
    print(
        f"\nRelative velocity on the KITTI clips, cars from 48 px: a median error of {np.median(velocities):.2f} m/s."
    )


def speed_errors(model: carshape.Model, scenes: list, camera: carshape.Camera) -> list[float]:
    """Of each track's median speed, as a share of the truth."""
    tracker, ratios = carshape.Tracker(model, camera=camera), defaultdict(list)
    for n, (image, vehicles) in enumerate(scenes):
        for fit in tracker.update(image, n / 15):
            nearness, speed = max(((overlap(fit.box, own.truth.box), own.speed) for own in vehicles), default=(0, 0))
            if nearness > 0.5 and fit.pose and fit.pose.speed is not None:
                ratios[fit.track_id].append(fit.pose.speed / speed)
    return [np.median(own) - 1 for own in ratios.values() if len(own) >= 10]


def _speeds(model: carshape.Model) -> None:
    rows = []
    for seed, (height, pitch) in enumerate([(5, 14), (8, 20), (12, 27)], 100):
        truth = synthetic.road_camera(height, pitch, (1280, 720))
        scenes = list(synthetic.traffic(300, truth, seed=seed))
        cameras = [
            truth,
            *(carshape.calibrate(model, (image for image, _ in scenes), **known) for known in ({}, {"height": height})),
        ]
        errors = [f"{np.median(np.abs(speed_errors(model, scenes, camera))):.1%}" for camera in cameras]
        rows.append(
            [
                f"{height} m, {pitch}°",
                *errors,
                f"{cameras[1].fx / truth.fx - 1:+.1%}",
                f"{cameras[1].height / height - 1:+.1%}",
            ]
        )
    table(
        "Median error of speeds on rendered traffic",
        ["Camera", "Given", "Calibrated", "With its height", "Focal length", "Height"],
        rows,
    )


def _crowd(count: int, width: int) -> list[np.ndarray]:
    """Rows of cars that drift across the frame."""
    picture, columns = (
        synthetic.clutter((width + 200, width * 9 // 16), np.random.default_rng(0)),
        int(np.ceil(np.sqrt(count))),
    )
    for n in range(count):
        centre = (n % columns + 0.5) * (width - 200) / columns + 200, (n // columns + 0.5) * picture.shape[0] / columns
        synthetic.paint(
            picture,
            synthetic.Car.random(np.random.default_rng(n)),
            40 + 37 * n % 280,
            centre,
            width / max(columns, 4) / 7,
        )
    return [np.ascontiguousarray(picture[:, shift : shift + width]) for shift in range(0, 200, 2)]


def _loads(model: carshape.Model) -> None:
    from carshape.cli import app
    from carshape.recorder import Recorder
    from carshape.video import Frame, Source

    rows = []
    for width, count in [(width, count) for width in (1280, 3840) for count in (1, 10, 100)]:
        frames = _crowd(count, width)
        found, times = follow(
            model, frames, 25, replace(synthetic.road_camera(size=frames[0].shape[1::-1]), height=None)
        )
        with tempfile.TemporaryDirectory() as folder:
            recorder = Recorder(Path(folder, "in.mp4"), Source(folder))
            for n, frame in enumerate(frames):
                recorder.append(Frame(n, n / 25, frame))
            recorder.finish()
            command = partial(app, ["track", f"{folder}/in.mp4", "-o", f"{folder}/out.mp4"], standalone_mode=False)
            whole = seconds(command) / len(frames)
        rows.append(
            [
                f"{width} x {width * 9 // 16}",
                count,
                len(found[-1]),
                duration(np.median(times)),
                duration(np.quantile(times, 0.99)),
                duration(whole),
            ]
        )
    table(
        "The time of a frame",
        ["Frame", "Cars", "Tracked", "Median", "99th percentile", "`carshape track`, video in and out"],
        rows,
    )


def run(options: Namespace) -> None:
    cv2.setNumThreads(1)
    model = carshape.load(options.model)
    _clips(options, model)
    _speeds(model)
    _loads(model)
