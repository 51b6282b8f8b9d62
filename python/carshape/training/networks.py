"""The networks: their layers, windows and shares of the training time. The core adds each one's last layer."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from carshape import _core
from carshape._core import Layer, Role
from carshape.datasets import Dataset
from carshape.model import Model
from carshape.training.checkpoints import Checkpoint
from carshape.training.corpus import Corpus
from carshape.training.plan import Plan
from carshape.training.progress import Progress
from carshape.training.run import Run

_FULL_LENGTH_OBJECTS = 2800  # with so many, the networks take the steps that their designs name
_WIDE_FROM = 10_000  # boxes; with fewer, a wider detector would only learn them by heart
_STRIDE = 16  # steps between chances to hear Ctrl-C


@dataclass(frozen=True)
class Design:
    window: tuple[int, int]
    layers: list[Layer]
    steps: int
    batch: int = 32
    parent: Role | None = None
    """An earlier network whose weights it starts from."""
    rate: float = 1
    shards: int = 4
    head_rate: float = 1


class Change(Enum):
    """How far a trained network must move: its share of a course's steps, its rate, and its last layer's multiple.

    A few photos soon teach a network their own noise, so it moves no more than it must.
    """

    slight = 0.5, 0.004, 1
    firm = 1, 0.04, 1
    new_outputs = 1, 0.04, 30


def length_for(objects: int, effort: float) -> float:
    return float(effort * (objects / _FULL_LENGTH_OBJECTS) ** 0.7)


def _steps(full: int, length: float, growth: float = 1) -> int:
    """Steps grow as a power of the length: a network that is soon good gains less from more."""
    return _STRIDE * math.ceil(full * min(2 * length, length**growth) / _STRIDE)


def _window(pixels: int, aspect: float) -> tuple[int, int]:
    aspect = min(max(aspect, 1 / 2.5), 2.5)
    height = max(3, round(math.sqrt(pixels / aspect) / 16))
    return 16 * max(3, round(pixels / 256 / height)), 16 * height


def _hourglass() -> list[Layer]:
    """Down to cells of 32 px for context, and back up to 8 px for the votes. Layer i writes map i + 1.

    On the way up, each 3 x 3 layer comes after the context has joined, and so can carry it to where a point is hidden.
    """
    return [
        Layer(0, 32, stride=2, placed_bias=True),
        Layer(1, 32),
        Layer(2, 48, stride=2),
        Layer(3, 64, stride=2, placed_bias=True),
        Layer(4, 64, skip=4),
        Layer(5, 64, skip=5),
        Layer(6, 64, skip=6),
        Layer(7, 48, kernel=1, rectify=False),
        Layer(3, 48, kernel=1, skip=8, placed_bias=True),
        Layer(9, 48, skip=9),
        Layer(10, 32, kernel=1, rectify=False),
        Layer(2, 32, kernel=1, skip=11, placed_bias=True),
        Layer(12, 32, skip=12),
    ]


def _proposer(first: int, fine: int, middle: int, deep: int) -> list[Layer]:
    """Down to cells of 32 px for context, and back up to 8 px, so that one map answers for every size."""
    return [
        Layer(0, first, stride=2),
        Layer(1, fine),
        Layer(2, middle, stride=2),
        Layer(3, middle, skip=3),
        Layer(4, middle, skip=4),
        Layer(5, deep, stride=2),
        Layer(6, deep, skip=6),
        Layer(7, deep, skip=7),
        Layer(8, deep, skip=8),
        Layer(9, middle, kernel=1, rectify=False),
        Layer(5, middle, kernel=1, skip=10),
        Layer(11, middle, skip=11),
        Layer(12, fine, kernel=1, rectify=False),
        Layer(2, fine, kernel=1, skip=13),
        Layer(14, fine, skip=14),
    ]


def _verifier(fine: int, middle: int, deep: int) -> list[Layer]:
    return [
        Layer(0, fine, stride=2),
        Layer(1, fine),
        Layer(2, middle, stride=2),
        Layer(3, middle, skip=3),
        Layer(4, middle, skip=4),
        Layer(5, deep, stride=2),
        Layer(6, deep, skip=6),
        Layer(7, deep, kernel=0),
    ]


def designs(data: Dataset, plan: Plan, effort: float) -> dict[Role, Design]:
    """In the order of training."""
    box_aspect, shape_aspect = plan.aspects()
    boxes = sum(map(len, data.outlines().values()))
    length, box_length = length_for(len(data), effort), length_for(boxes, effort)
    if boxes >= _WIDE_FROM:
        proposer = Design((384, 256), _proposer(48, 32, 80, 128), _steps(4000, box_length), batch=16, shards=8)
        verifier = Design(_window(96 * 64, box_aspect), _verifier(48, 80, 112), _steps(3000, box_length), batch=96)
    else:
        proposer = Design((256, 192), _proposer(32, 32, 48, 48), _steps(12000, box_length, 0.6), batch=8)
        verifier = Design(_window(96 * 64, box_aspect), _verifier(32, 48, 64), _steps(14000, box_length))
    found = {
        Role.proposer: proposer,
        Role.verifier: verifier,
        Role.coarse: Design(_window(96 * 64, box_aspect), _hourglass(), _steps(14000, length)),
    }
    small = np.array([math.hypot(*instance.item.box[2:]) < _core.SMALL_DIAGONAL for instance in plan.instances])
    if min(small.sum(), (~small).sum()) >= 200:  # small and large objects would blunt each other's network
        window = _window(128 * 96, shape_aspect**0.5)
        found[Role.small] = Design(window, _hourglass(), _steps(14000, length), parent=Role.coarse)
    window = _window(160 * 128, shape_aspect**0.5)
    found[Role.fine] = Design(window, _hourglass(), _steps(22000, length), parent=list(found)[-1])
    close = [Layer(0, 32, stride=2, placed_bias=True), Layer(1, 32), Layer(2, 32, skip=2)]
    found[Role.close] = Design((_core.PANEL, _core.PANEL), close, _steps(20000, length, 0.7), batch=128)
    return found


def for_sharpening(own: dict[Role, Design]) -> dict[Role, Design]:
    """A last stretch for the networks that look at large objects."""
    return {
        role: replace(own[role], steps=_steps(own[role].steps // 6, 1), parent=role, rate=0.3)
        for role in (Role.fine, Role.close)
    }


def with_head_start(own: dict[Role, Design], start: Model) -> dict[Role, Design]:
    """For a new object: the trunks of another model, under new last layers."""
    found = dict(own)
    for role, design in own.items():
        if layers := _core.design_of(start._core, role)[1]:
            steps = design.steps // 2 if role == Role.proposer else design.steps  # that of a large set is wider
            found[role] = replace(design, layers=layers[:-1], steps=steps, parent=None, head_rate=4)
    return found


def for_adapting(start: Model, changes: dict[Role, Change], photos: int, effort: float) -> dict[Role, Design]:
    """A model's own networks, for a short course."""
    courses = {  # steps for 30 photos, and batch
        Role.proposer: (300, 8),
        Role.verifier: (300, 48),
        Role.coarse: (400, 32),
        Role.small: (300, 32),
        Role.fine: (900, 32),
        Role.close: (800, 128),
    }
    found, length = {}, effort * max(1, photos / 30) ** 0.5
    for role, change in changes.items():
        (window, layers), (steps, batch) = _core.design_of(start._core, role), courses[role]
        if layers:
            share, rate, head_rate = change.value
            found[role] = Design(
                window, layers[:-1], _steps(steps, share * length), batch, rate=rate, head_rate=head_rate
            )
    return found


def train_all(trainer: _core.Trainer, designs: dict[Role, Design], corpus: Corpus, plan: Plan, run: Run) -> None:
    for role, design in designs.items():
        checkpoint = Checkpoint(run.checkpoints, role.name, corpus.digest, run.seed, run.origin, plan.mirror, design)
        _train(trainer, role, design, run.threads, run.progress, checkpoint)
        if role == Role.proposer:
            for first in run.progress.track(range(0, corpus.scenes, 32), "Hard negatives"):
                trainer.mine_hard_negatives(first, first + 32)


def _train(
    trainer: _core.Trainer, role: Role, design: Design, threads: int, progress: Progress, checkpoint: Checkpoint
) -> None:
    course = _core.Course(design.steps, design.batch, design.rate, design.shards, design.head_rate)
    learner = trainer.learner(role, design.layers, design.window, course, design.parent)
    if checkpoint.restore(learner):
        progress.say(f"The {role.name} network resumes with {learner.steps_left()} of {design.steps} steps to go.")
    try:
        for _ in progress.track(range(0, learner.steps_left(), _STRIDE), f"The {role.name} network"):
            learner.advance(_STRIDE, threads)
            if checkpoint.is_due():
                checkpoint.save(learner)
    finally:
        checkpoint.save(learner)
    trainer.install(role, learner)
