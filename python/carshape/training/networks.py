"""The five small networks on HOG: their layers, windows and shares of the training time."""

import math
from dataclasses import dataclass

from rich.progress import Progress

from carshape import _core
from carshape._core import Layer, Role
from carshape.training.plan import Plan

_LANDMARK_OUTPUTS, _OBJECT_OUTPUTS = 6, 5  # for each landmark; before the views


@dataclass(frozen=True)
class Design:
    window: tuple[int, int]
    layers: list[Layer]
    steps: int
    """At full length."""
    batch: int = 32
    growth: float = 1
    """Steps grow as this power of the length: a network that is soon good gains less from more."""
    parent: Role | None = None
    """An earlier network whose weights it starts from."""


def _channels(wanted: int) -> int:
    return 16 * math.ceil(wanted / 16)


def _window(pixels: int, aspect: float) -> tuple[int, int]:
    aspect = min(max(aspect, 1 / 2.5), 2.5)
    height = max(3, round(math.sqrt(pixels / aspect) / 16))
    return 16 * max(3, round(pixels / 256 / height)), 16 * height


def _hourglass(targets: int) -> list[Layer]:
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
        Layer(13, _channels(_LANDMARK_OUTPUTS * targets), kernel=1, rectify=False, own_weights=True),
    ]


def designs(plan: Plan) -> dict[Role, Design]:
    box_aspect, shape_aspect = plan.aspects()
    targets = max(len(own) + len(plan.middles(pattern)) for pattern, own in enumerate(plan.landmarks))
    scout = [
        Layer(0, 32, stride=2),
        Layer(1, 32),
        Layer(2, 48, stride=2),
        Layer(3, 48, skip=3),
        Layer(4, 48, skip=4),
        Layer(5, _channels(_OBJECT_OUTPUTS), kernel=1, rectify=False),
    ]
    judge = [
        Layer(0, 32, stride=2),
        Layer(1, 32),
        Layer(2, 48, stride=2),
        Layer(3, 48, skip=3),
        Layer(4, 64, stride=2),
        Layer(5, 64, kernel=0),
        Layer(6, _channels(_OBJECT_OUTPUTS + len(plan.views)), kernel=1, rectify=False),
    ]
    close = [
        Layer(0, 32, stride=2, placed_bias=True),
        Layer(1, 32),
        Layer(2, 32, skip=2),
        Layer(3, _channels(_LANDMARK_OUTPUTS), kernel=1, rectify=False, own_weights=True),
    ]
    return {
        Role.scout: Design((112, 96), scout, 8000, growth=0.5),
        Role.judge: Design(_window(96 * 64, box_aspect), judge, 14000),
        Role.coarse: Design(_window(96 * 64, box_aspect), _hourglass(targets), 14000),
        Role.fine: Design(_window(160 * 128, shape_aspect**0.5), _hourglass(targets), 22000, parent=Role.coarse),
        Role.close: Design((_core.PANEL, _core.PANEL), close, 20000, batch=128, growth=0.7),
    }


def train_network(
    shop: _core.Workshop,
    role: Role,
    design: Design,
    length: float,
    threads: int,
    progress: Progress,
    parent: _core.Learner | None = None,
) -> _core.Learner:
    stride = 32  # steps between chances to hear Ctrl-C
    steps = stride * math.ceil(design.steps * min(2 * length, length**design.growth) / stride)
    learner = shop.learner(role, design.layers, design.window, steps, design.batch)
    if parent:
        learner.inherit(parent)
    for _ in progress.track(range(steps // stride), description=f"The {role.name} network"):
        learner.advance(stride, threads)
    shop.install(role, learner)
    return learner
