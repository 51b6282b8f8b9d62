"""Reading the photos, one at a time, into crops and scenes of a fixed scale."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from rich.progress import Progress

from carshape import _core
from carshape._arguments import Box, Floats, Image, standard_scale
from carshape._opencv import cv2
from carshape.datasets import Dataset, Photo
from carshape.training.plan import Plan, Sample

_CROP_MARGIN = 0.22  # of the box's diagonal
_SCENE_SIDE, _MOST_SCENES, _SMALLEST_BOX = 640, 1500, 40


@dataclass
class Corpus:
    """The workshop keeps the pixels. This says what went in."""

    examples: list[Sample] = field(default_factory=list)
    held_out: int = 0
    scenes: int = 0
    held_out_scenes: list[tuple[Image, list[Box]]] = field(default_factory=list)


@dataclass
class _Cut:
    """A part of a photo, scaled and perhaps mirrored."""

    pixels: Image
    scale: Floats
    shift: Floats

    def points(self, points: Floats) -> Floats:
        return np.asarray(points * self.scale + self.shift)

    def boxes(self, boxes: Sequence[Box]) -> list[Box]:
        corners = [self.points(np.array([[x, y], [x + width, y + height]])) for x, y, width, height in boxes]
        return [(*c.min(axis=0).tolist(), *np.ptp(c, axis=0).tolist()) for c in corners]

    def mirrored(self) -> "_Cut":
        return _Cut(self.pixels[:, ::-1], self.scale * (-1, 1), self.shift * (-1, 1) + (self.pixels.shape[1] - 1, 0))


def _cut(image: Image, region: Floats, scale: float) -> _Cut:
    size = np.array(image.shape[1::-1])
    first = np.clip(np.floor(region[0]), 0, size - 1).astype(int)
    end = np.clip(np.ceil(region[1]), first + 1, size).astype(int)
    pixels = image[first[1] : end[1], first[0] : end[0]]
    if not 0.85 < scale < 1.15:  # a slight change of scale would blur for nothing
        wanted = np.maximum(np.round((end - first) * scale), 1).astype(int).tolist()
        pixels = np.asarray(
            cv2.resize(pixels, wanted, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR), np.uint8
        )
    factors = pixels.shape[1::-1] / (end - first)
    return _Cut(pixels, factors, (0.5 - first) * factors - 0.5)


def _crop(image: Image, box: Box) -> _Cut:
    x, y, width, height = box
    diagonal = float(np.hypot(width, height))
    return _cut(
        image,
        np.array([[x, y], [x + width, y + height]]) + np.array([[-1], [1]]) * _CROP_MARGIN * diagonal,
        standard_scale(box),
    )


def _scene_weight(photo: Photo, boxes: list[Box]) -> float:
    """Close-ups have little background, and in tight crops it is often made up, so they are seldom drawn."""
    width, height = photo.size()
    return max(0.2, 1 - sum(box[2] * box[3] for box in boxes) / (width * height)) ** 6


def load(shop: _core.Workshop, data: Dataset, plan: Plan, progress: Progress) -> Corpus:
    corpus, samples = Corpus(), defaultdict(list)
    for sample in plan.samples:
        samples[sample.item.photo].append(sample)
    boxes = {photo: [item.box for item in items] + photo.other_boxes for photo, items in data.by_photo().items()}
    weights = {photo: _scene_weight(photo, own) for photo, own in boxes.items()}
    scenes = set(sorted((p for p in boxes if p not in plan.held_out), key=lambda p: -weights[p])[:_MOST_SCENES])
    sizes = Counter(plan.views[sample.view].pattern for sample in plan.samples)

    for photo in progress.track(
        [p for p in boxes if p in scenes or p in samples or p in plan.held_out], description="Reading photos"
    ):
        image, held = photo.read(), photo in plan.held_out
        if held or photo in scenes:
            whole = _cut(image, np.array([(0, 0), image.shape[1::-1]]), min(1, _SCENE_SIDE / max(image.shape)))
            if held:
                corpus.held_out_scenes.append((whole.pixels, whole.boxes(boxes[photo])))
            else:
                shop.add_scene(whole.pixels, whole.boxes(boxes[photo]), weights[photo])
                corpus.scenes += 1
        for box in photo.other_boxes if photo in scenes else []:
            if max(box[2:]) >= _SMALLEST_BOX:
                crop = _crop(image, box)
                shop.add_example(crop.pixels, crop.boxes([box, *boxes[photo]]), -1, -1, -1, [], [], 1, False)
        for sample in samples[photo]:
            view, crop = plan.views[sample.view], _crop(image, sample.item.box)
            crop = crop.mirrored() if sample.mirrored else crop
            own = plan.landmarks[view.pattern]
            labels = np.where(np.isnan(sample.points[own, 0]), 0, 2 - sample.hidden[own]).tolist()
            weight = sizes[view.pattern] ** -0.4  # rare views are drawn more often than their share
            shop.add_example(
                crop.pixels,
                crop.boxes([sample.item.box, *boxes[photo]]),
                view.pattern,
                sample.view,
                view.opposite,
                crop.points(sample.points[own]),
                labels,
                weight,
                held,
            )
            if held:
                corpus.held_out += 1
            else:
                corpus.examples.append(sample)
    return corpus
