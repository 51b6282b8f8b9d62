"""Reading the photos, one at a time, into the trainer's scenes and crops."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from carshape import _core
from carshape._arguments import Box, Floats, Image, standard_scale
from carshape._opencv import cv2
from carshape.datasets import Dataset, Outline, Photo
from carshape.training.instances import Instance
from carshape.training.plan import Plan
from carshape.training.progress import Progress

_CROP_MARGIN = 0.22  # of the box's diagonal
_SCENE_SIDE, _LEAST_SCENE_SCALE = 1280, 0.3  # the detector sees no photo larger, unless it is asked for small objects
_EMPTY_SCENE_WEIGHT = 3


@dataclass
class Corpus:
    """The trainer keeps the pixels. This says what went in."""

    examples: list[Instance] = field(default_factory=list)
    held_out: list[Instance] = field(default_factory=list)
    scenes: int = 0
    held_out_scenes: dict[Photo, list[Outline]] = field(default_factory=dict)
    digest: str = ""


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

    def mirrored(self) -> _Cut:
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
        min(1, standard_scale(box)),
    )


def _scene_weight(image: Image, objects: list[Outline]) -> float:
    """Close-ups have little background, and in tight crops it is often made up, so they are seldom drawn."""
    covered = sum(own.box[2] * own.box[3] for own in objects) / (image.shape[0] * image.shape[1])
    return float(max(0.2, 1 - covered) ** 6) if objects else _EMPTY_SCENE_WEIGHT


def _add_scene(trainer: _core.Trainer, plan: Plan, image: Image, objects: list[Outline], ignored: list[Box]) -> None:
    scale = min(1, max(_SCENE_SIDE / max(image.shape), _LEAST_SCENE_SCALE))
    whole = _cut(image, np.array([(0, 0), image.shape[1::-1]]), scale)
    views = {(view.kind, view.name.removeprefix(f"{view.kind}/")): v for v, view in enumerate(plan.views)}
    labelled = []
    for own, box in zip(objects, whole.boxes([own.box for own in objects]), strict=True):
        view = views.get((own.kind, own.view or ""), -1)
        opposite = plan.views[view].opposite if view >= 0 else -1
        labelled.append(_core.LabelledBox(box, plan.kinds.index(own.kind), view, opposite))
    trainer.add_scene(whole.pixels, labelled, whole.boxes(ignored), _scene_weight(image, objects))


def _add_example(trainer: _core.Trainer, plan: Plan, image: Image, instance: Instance, held: bool) -> None:
    view, crop = plan.views[instance.view], _crop(image, instance.item.box)
    crop = crop.mirrored() if instance.mirrored else crop
    own = plan.landmarks[view.view_model]
    labels = np.where(np.isnan(instance.points[own, 0]), 0, 2 - instance.hidden[own]).tolist()
    (box,) = crop.boxes([instance.item.box])
    labelled = _core.LabelledBox(box, plan.kinds.index(view.kind), instance.view, view.opposite)
    trainer.add_example(crop.pixels, labelled, crop.points(instance.points[own]), labels, held)


def load(trainer: _core.Trainer, data: Dataset, plan: Plan, progress: Progress) -> Corpus:
    corpus, instances, digest = Corpus(), defaultdict(list), hashlib.sha256()
    for instance in plan.instances:
        instances[instance.item.photo].append(instance)
    for photo, objects in progress.track(list(data.outlines().items()), "Reading photos"):
        held = photo in plan.held_out
        if held:
            corpus.held_out_scenes[photo] = objects
        image = photo.read()
        digest.update(image[::8, ::8].tobytes() + repr((held, objects, photo.ignored)).encode())
        if not held:
            _add_scene(trainer, plan, image, objects, photo.ignored)
            corpus.scenes += 1
        for instance in instances[photo]:
            _add_example(trainer, plan, image, instance, held)
            (corpus.held_out if held else corpus.examples).append(instance)
            digest.update(instance.item.points.tobytes() + instance.item.hidden.tobytes())
    corpus.digest = digest.hexdigest()
    return corpus
