"""Timing, scoring and printing."""

import json
import runpy
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import carshape
from carshape._arguments import Floats, Image, standard_scale
from carshape.datasets import Item, Photo
from carshape.scoring import CAP, standard_errors
from carshape.video import Source

Call = Callable[[], Any]
BUILD = Path(__file__).resolve().parents[2] / "build"


@dataclass
class Case:
    item: Item
    grey: Image

    @cached_property
    def colour(self) -> Image:
        return self.item.photo.read()

    @property
    def unit(self) -> float:
        """One px at a box diagonal of 282, in the photo's px."""
        return 1 / standard_scale(self.item.box)

    def errors(self, points: Floats) -> Floats:
        return standard_errors(points, self.item.points, self.item.box)

    def error(self, points: Floats) -> float:
        errors = self.errors(points)
        return float(np.nanmean(errors)) if np.isfinite(errors).sum() >= self.item.labelled.sum() / 2 else CAP


def cases_of(data: carshape.Dataset) -> list[Case]:
    return [Case(item, item.photo.read(grey=True)) for item in data]


def cases(labels: Path) -> list[Case]:
    return cases_of(carshape.read_dataset(labels))


def empty_photos(data: carshape.Dataset) -> list[Photo]:
    return [photo for photo, items in data.by_photo().items() if not items and not photo.other_boxes]


def seconds(call: Call) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def race(runners: dict[str, Sequence[Call]], rounds: int = 7) -> dict[str, Floats]:
    """The seconds of every call. Runners take turns, so that a change in the machine's load falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, calls in runners.items():
            times[name] += [seconds(call) for call in calls]
    return {name: np.array(values) for name, values in times.items()}


def medians(runners: dict[str, Sequence[Call]], rounds: int = 7) -> dict[str, float]:
    return {name: float(np.median(values)) for name, values in race(runners, rounds).items()}


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )


def duration(value: float) -> str:
    return f"{value * 1e6:.0f} µs" if value < 1e-3 else f"{value * 1e3:.1f} ms" if value < 1 else f"{value:.1f} s"


def figure(rows: int, columns: int, size: tuple[float, float]) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    page = Figure(size, dpi=90, layout="constrained")
    return page, page.subplots(rows, columns, squeeze=False)


class RoadSet:
    """One of the road sets, with its own scorer."""

    def __init__(self, options: Namespace, name: str) -> None:
        self.path = options.data / f"road/{name}.json"
        self.labels = json.loads(self.path.read_text())
        self.scorer = runpy.run_path(str(options.data.parent / "score_road.py"))

    @cached_property
    def images(self) -> dict[int, Image]:
        if (clip := self.path.with_suffix(".mp4")).exists():
            return {frame.number + 1: frame.image for frame in Source(str(clip))}
        return {own["id"]: carshape.read_image(self.path.parent / own["file_name"]) for own in self.labels["images"]}

    @cached_property
    def cameras(self) -> dict[int, carshape.Camera]:
        return {own["id"]: carshape.Camera(*own["camera"]) for own in self.labels["images"] if "camera" in own}

    def score(self, task: str, results: list[dict[str, Any]]) -> dict[str, Any]:
        return self.scorer["score"](str(self.path), results, task)

    def score_images(self, task: str, found: Iterable[list[dict[str, Any]]]) -> dict[str, Any]:
        """`found` has each image's results, in order."""
        return self.score(
            task, [own | {"image_id": n} for n, group in zip(self.images, found, strict=True) for own in group]
        )


def entries(fits: list[carshape.Fit]) -> list[dict[str, Any]]:
    return [{"bbox": fit.box, "score": fit.score, "kind": fit.kind, "track_id": fit.track_id} for fit in fits]
