"""Each kind's 3D shape, where its labels allow one."""

import math
from collections.abc import Sequence

import numpy as np

from carshape import _core
from carshape._arguments import Floats
from carshape.camera import Camera, core_of
from carshape.datasets import Dataset, Item
from carshape.training.mirror import sided_pairs
from carshape.training.plan import Plan
from carshape.training.progress import Progress

_MOST_OBJECTS, _MOST_LANDMARKS = 3000, 200


def _label(item: Item, view: int, points: Floats) -> _core.SolidLabel:
    cuboid, intrinsics, frame = (
        item.cuboid,
        item.photo.intrinsics,
        (0, 0, *(item.photo.stated_size or item.photo.size())),
    )
    camera = Camera(intrinsics[0], intrinsics[1], intrinsics[2], intrinsics[3]) if intrinsics else None
    box = _core.Cuboid(cuboid.position, cuboid.size, cuboid.rotation_y) if cuboid else None
    return _core.SolidLabel(view, points, item.hidden.tolist(), item.box, frame, item.azimuth, core_of(camera), box)


def _labels(plan: Plan, kind: str, seed: int) -> list[_core.SolidLabel]:
    """Of a large set, the larger objects and those with cuboids are likelier to be taken."""
    own = {i.item: i for i in reversed(plan.instances) if i.item.kind == kind and i.item.photo not in plan.held_out}
    weights = [(3 if item.cuboid else 1) * min(math.hypot(*item.box[2:]), _core.STANDARD_DIAGONAL) for item in own]
    order = np.argsort(np.random.default_rng(seed).exponential(size=len(own)) / weights)[:_MOST_OBJECTS]
    instances = list(own.values())
    return [
        _label(i.item, plan.views[i.view].opposite, i.points[plan.mirror])
        if i.mirrored
        else _label(i.item, i.view, i.points)
        for i in (instances[n] for n in order)
    ]


def learn(
    data: Dataset, plan: Plan, size: Sequence[float] | None, seed: int, threads: int, progress: Progress
) -> dict[str, _core.Solid]:
    """`size` is that of the first kind."""
    mirror = [] if plan.mirror == sorted(plan.mirror) else plan.mirror
    left, solids = [k for k, _ in sided_pairs(data.names, plan.mirror)], {}
    for kind in dict.fromkeys(view.kind for view in plan.views):
        number = plan.kinds.index(kind)
        scheme = _core.SolidScheme(number, len(plan.views), mirror, left, size if number == 0 else None)
        if plan.roll or len(data.names) > _MOST_LANDMARKS:
            found: _core.Solid | str = (
                "it does not stand upright" if plan.roll else f"it has over {_MOST_LANDMARKS} landmarks"
            )
        else:
            found = _core.learn_solid(scheme, _labels(plan, kind, seed), threads)
        if isinstance(found, str):
            progress.say(f"The kind {kind!r} gets no 3D shape, and so no pose: {found}.")
            continue
        solids[kind] = found
        if not found.is_metric():
            progress.say(
                f"The pose of the kind {kind!r} has angles only: for metres, state its size or label 3D boxes."
            )
    return solids
