"""A tracker's fits as text, a frame at a time, in memory that does not grow with the video."""

import csv
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TextIO

import numpy as np

from carshape.camera import Camera
from carshape.export.results import OBJECT_COLUMNS, as_text, coco_result, number_cells, object_cells
from carshape.fit import Fit

_MOST_SAMPLES, _FORGOTTEN_AFTER = 512, 1000  # of one vehicle; frames
_BASELINE = 0.5  # seconds: the errors of speeds that are this far apart are nearly independent
# How far off the scale may be, as a share: with a measured road, with none, and for a kind that has only a box.
_ROAD_DOUBT, _SIZE_DOUBT, _BOX_DOUBT = 0.03, 0.07, 0.1


class TrackWriter(Protocol):
    def add(self, number: int, time: float, fits: Sequence[Fit], size: tuple[int, int]) -> None: ...
    def finish(self) -> None:
        """Writes what has been held back."""


@dataclass
class JsonLines(TrackWriter):
    file: TextIO

    def add(self, number: int, time: float, fits: Sequence[Fit], size: tuple[int, int]) -> None:
        print(
            json.dumps({"frame": number, "time": round(time, 6), "objects": [coco_result(fit) for fit in fits]}),
            file=self.file,
            flush=True,
        )


@dataclass
class Mot(TrackWriter):
    """The MOTChallenge format, whose frames count from 1. Tracks that are coasting are left out."""

    file: TextIO

    def add(self, number: int, time: float, fits: Sequence[Fit], size: tuple[int, int]) -> None:
        rows = (
            [str(number + 1), str(fit.track_id or -1), *number_cells(*fit.box, fit.score), "-1,-1,-1"]
            for fit in fits
            if fit.score
        )
        self.file.writelines(",".join(row) + "\n" for row in rows)


class FrameTable(TrackWriter):
    def __init__(self, file: TextIO) -> None:
        self._table = csv.writer(file)
        self._table.writerow(["frame", "time", "track_id", "view", "score", *OBJECT_COLUMNS])

    def add(self, number: int, time: float, fits: Sequence[Fit], size: tuple[int, int]) -> None:
        self._table.writerows(
            [number, f"{time:.4f}", fit.track_id, as_text(fit.view or ""), f"{fit.score:.4f}", *object_cells(fit)]
            for fit in fits
        )


@dataclass
class _Vehicle:
    first: list[float]
    """The time, the foot of its box, its place on the road and its speed; NaN where unknown."""
    last: list[float]
    kind: str = ""
    frames: int = 0
    last_number: int = 0
    stride: int = 1
    samples: list[list[float]] = field(default_factory=list)

    def speeds(self) -> tuple[list[float], bool]:
        """The tracker's; or else those of its box's foot on the road, and True."""
        times, _, _, xs, ys, speeds = np.transpose(self.samples)
        if np.isfinite(speeds).sum() > len(speeds) / 2:
            return speeds[np.isfinite(speeds)].tolist(), False
        later = np.searchsorted(times, times + _BASELINE)
        first = np.flatnonzero(later < len(times))
        steps = np.hypot(xs[later[first]] - xs[first], ys[later[first]] - ys[first]) / (
            times[later[first]] - times[first]
        )
        return steps[np.isfinite(steps)].tolist(), True


class VehicleTable(TrackWriter):
    """A row for each vehicle, once it has gone."""

    def __init__(self, file: TextIO, camera: Camera | None) -> None:
        self._table, self._camera, self._vehicles = csv.writer(file), camera, dict[int, _Vehicle]()
        places = [f"{end}_{axis}" for end in ("entry", "exit") for axis in ("x", "y", "ground_x", "ground_y")]
        self._table.writerow(
            [
                "track_id",
                "kind",
                "first_time",
                "last_time",
                "frames",
                *places,
                "direction",
                "speed",
                "speed_deviation",
                "speed_kmh",
            ]
        )

    def _sample(self, time: float, fit: Fit) -> list[float]:
        foot, pose = [fit.box[0] + fit.box[2] / 2, fit.box[1] + fit.box[3]], fit.pose
        ground = (
            pose.ground if pose else self._camera.to_road([foot])[0] if self._camera and self._camera.height else None
        )
        return [
            time,
            *foot,
            *([math.nan] * 2 if ground is None else ground),
            pose.speed if pose and pose.speed is not None else math.nan,
        ]

    def add(self, number: int, time: float, fits: Sequence[Fit], size: tuple[int, int]) -> None:
        if self._camera and self._camera.image_size != size:
            self._camera = self._camera.for_image(*size)
        for fit in fits:
            if not fit.score or fit.track_id is None:
                continue
            sample = self._sample(time, fit)
            own = self._vehicles.setdefault(fit.track_id, _Vehicle(sample, sample))
            own.samples += [sample] * (own.frames % own.stride == 0)
            own.last, own.kind, own.last_number, own.frames = sample, fit.kind, number, own.frames + 1
            if len(own.samples) > _MOST_SAMPLES:
                own.samples, own.stride = own.samples[::2], 2 * own.stride
        for track_id in [key for key, own in self._vehicles.items() if own.last_number + _FORGOTTEN_AFTER < number]:
            self._write(track_id)

    def finish(self) -> None:
        for track_id in sorted(self._vehicles):
            self._write(track_id)

    def _scale_doubt(self) -> float:
        if not self._camera or not self._camera.height:
            return _SIZE_DOUBT
        stated = self._camera.deviations
        return math.hypot(
            _ROAD_DOUBT, stated.get("height", 0) / self._camera.height, stated.get("focal", 0) / self._camera.fx
        )

    def _write(self, track_id: int) -> None:
        own = self._vehicles.pop(track_id)
        (speeds, from_box), (seconds, right, down, east, north, _) = own.speeds(), np.subtract(own.last, own.first)
        on_road = self._camera and self._camera.height
        way = (east, north) if on_road else (right, -down)
        direction = math.degrees(math.atan2(*way)) % 360 if math.hypot(*way) > (1 if on_road else 10) else None
        speed = deviation = math.nan
        if speeds:
            speed = float(np.median(speeds))
            scatter = 1.48 * np.median(np.abs(np.subtract(speeds, speed))) / math.sqrt(max(1, seconds / _BASELINE))
            deviation = math.hypot(
                scatter, speed * self._scale_doubt(), speed * _BOX_DOUBT * from_box, 0.1 / max(seconds, 0.04)
            )
        numbers = number_cells(*own.first[1:5], *own.last[1:5], direction, speed, deviation, 3.6 * speed)
        self._table.writerow(
            [track_id, as_text(own.kind), *number_cells(own.first[0], own.last[0]), own.frames, *numbers]
        )
