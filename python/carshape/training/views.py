"""Sorting objects into views, and views into view models: a view and its mirror image share one."""

from dataclasses import dataclass

import numpy as np

from carshape import _core
from carshape._arguments import Floats, Integers
from carshape.errors import DatasetError


@dataclass(frozen=True)
class View:
    name: str
    kind: str
    view_model: int
    mirrored: bool
    opposite: int
    """The view that a mirrored photo shows, or -1 if there is none."""


def add_views(
    views: list[View], kind: str, shapes: Floats, given: list[str | None], mirror: list[int] | None, seed: int
) -> Integers:
    """Adds a kind's views, and returns each object's.

    Objects with no view join the nearest; if none has one, they are clustered.
    """
    if not any(given):
        clusters = _core.cluster_shapes(list(shapes), mirror or [], seed)
        given = [f"view_{cluster + 1}{'_mirrored' * flipped}" for cluster, flipped in clusters]
    names, first = sorted({name for name in given if name}), len(views)
    if first + len(names) > _core.MAX_VIEWS:
        raise DatasetError(f"{first + len(names)} views are more than the limit of {_core.MAX_VIEWS}")
    stated = [names.index(name) if name else -1 for name in given]
    members, opposites = _core.match_views(list(shapes), stated, mirror or [])
    prefix = f"{kind}/" if any(view.name in names for view in views) else ""
    for v, (name, opposite) in enumerate(zip(names, opposites, strict=True)):
        mirrored = 0 <= opposite < v
        view_model = views[first + opposite].view_model if mirrored else sum(not view.mirrored for view in views)
        views.append(View(prefix + name, kind, view_model, mirrored, first + opposite if opposite >= 0 else -1))
    return np.array([first + member for member in members])
