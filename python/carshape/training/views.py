"""Sorting objects into views, and views into patterns: a view and its mirror image share one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carshape import _core
from carshape._arguments import Floats, Integers
from carshape.errors import DatasetError

Complex = NDArray[np.complexfloating[Any, Any]]
_MOST_CLUSTERS, _SMALLEST_CLUSTER = 8, 6
_EASY = 0.015  # so much variation within a view is no trouble to the networks
_SHARE_LEFT = 0.82  # of the variation, or less, after each cluster that is worth having


@dataclass(frozen=True)
class View:
    name: str
    pattern: int
    mirrored: bool
    opposite: int
    """The view that a mirrored photo shows, or -1 if there is none."""


def _centred(shapes: Complex) -> Complex:
    known = ~np.isnan(shapes)
    return np.asarray(
        shapes - np.nansum(shapes, axis=-1, keepdims=True) / np.maximum(known.sum(axis=-1, keepdims=True), 1)
    )


def _compare(shapes: Complex, prototype: Complex) -> tuple[Floats, Complex]:
    """Each shape's squared Procrustes distance from the prototype, and the factor that turns and scales it there."""
    common = ~np.isnan(shapes + prototype)
    a, b = (np.where(common, _centred(np.where(common, z, np.nan)), 0) for z in (shapes, prototype))
    product, size_a, size_b = (a.conj() * b).sum(axis=1), (abs(a) ** 2).sum(axis=1), (abs(b) ** 2).sum(axis=1)
    distance = np.where(common.sum(axis=1) < 3, 1, 1 - abs(product) ** 2 / (size_a * size_b + 1e-30))
    foreign = 1 - common.sum(axis=1) / np.maximum((~np.isnan(shapes)).sum(axis=1), 1)
    # Squared, so that a few labels missing by chance cost little and a whole other set of landmarks costs much.
    lacking = (1 - common.sum(axis=1) / max((~np.isnan(prototype)).sum(), 1)) ** 2
    return distance + 0.3 * foreign + 0.3 * lacking, np.where(
        abs(product) > 0, product / (abs(product) + 1e-30), 1
    ) * np.sqrt((size_b + 1e-30) / (size_a + 1e-30))


def _prototype(shapes: Complex) -> Complex:
    """The mean aligned shape, over the landmarks that these shapes commonly have."""
    known = ~np.isnan(shapes)
    prototype: Complex = _centred(shapes[known.sum(axis=1).argmax()])
    for _ in range(3):
        turned = shapes * _compare(shapes, prototype)[1][:, None]
        gap = turned - prototype
        turned -= np.nansum(gap, axis=1, keepdims=True) / np.maximum((~np.isnan(gap)).sum(axis=1, keepdims=True), 1)
        prototype = np.where(
            known.mean(axis=0) > 0.15, np.nansum(turned, axis=0) / np.maximum(known.sum(axis=0), 1), np.nan
        )
    return prototype


def _mirrored(shapes: Complex, mirror: list[int]) -> Complex:
    return np.asarray(-shapes[..., mirror].conj())


def as_complex(points: Floats) -> Complex:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def roll_spread(points: Floats) -> float:
    """The circular deviation of the shapes' rotations, in radians."""
    shapes = as_complex(points)
    turns = _compare(shapes, _prototype(shapes))[1]
    return float(np.sqrt(-2 * np.log(np.clip(abs(np.mean(turns / abs(turns))), 1e-3, 1))))


def _assign(sides: list[Complex], prototypes: list[Complex]) -> tuple[Integers, Integers, Floats]:
    """Each shape's nearest prototype, whether it must be mirrored for that, and the distance."""
    distances = np.array([[_compare(side, prototype)[0] for side in sides] for prototype in prototypes])
    flat = distances.reshape(-1, distances.shape[-1])
    cluster, flipped = np.divmod(flat.argmin(axis=0), len(sides))
    return cluster, flipped, flat.min(axis=0)


def _settle(sides: list[Complex], prototypes: list[Complex]) -> tuple[float, list[Complex]]:
    """K-means. The cost is infinite if a cluster is too small to learn from."""
    for _ in range(6):
        cluster, flipped, distance = _assign(sides, prototypes)
        if len(prototypes) > 1 and np.bincount(cluster, minlength=len(prototypes)).min() < max(
            _SMALLEST_CLUSTER, 0.03 * len(cluster)
        ):
            return np.inf, prototypes
        facing = np.where(flipped[:, None], sides[-1], sides[0])
        prototypes = [_prototype(facing[cluster == c]) for c in range(len(prototypes))]
    return float(np.minimum(distance, np.quantile(distance, 0.97)).mean()), prototypes


def _cluster(shapes: Complex, mirror: list[int] | None, seed: int) -> list[str]:
    """Names a view for each shape, by k-means over Procrustes distances."""
    random = np.random.default_rng(seed)
    all_sides = [shapes] if mirror is None else [shapes, _mirrored(shapes, mirror)]
    sample = random.permutation(len(shapes))[:600]
    sides = [side[sample] for side in all_sides]
    tried = [_settle(sides, [sides[0][(~np.isnan(sides[0])).sum(axis=1).argmax()]])]
    while len(tried) < _MOST_CLUSTERS and 0.002 < tried[-1][0] < np.inf:
        weights = _assign(sides, tried[-1][1])[2].clip(1e-9)
        seeds = random.choice(len(sample), 5, p=weights / weights.sum())
        tried.append(min((_settle(sides, [*tried[-1][1], sides[0][s]]) for s in seeds), key=lambda pair: pair[0]))
    cost, prototypes = min(tried, key=lambda pair: (pair[0] + _EASY) / _SHARE_LEFT ** len(pair[1]))
    cluster, flipped, _ = _assign(all_sides, prototypes)
    lopsided = [mirror is not None and _compare(_mirrored(p, mirror)[None], p)[0][0] > 3 * cost for p in prototypes]
    return [f"view_{c + 1}" + ("_mirrored" if f and lopsided[c] else "") for c, f in zip(cluster, flipped, strict=True)]


def sort_into_views(
    points: Floats, given: list[str | None], mirror: list[int] | None, seed: int
) -> tuple[list[View], Integers]:
    """The views, and each object's. Objects with no view join the nearest; if none has one, they are clustered."""
    shapes = as_complex(points)
    stated = given if any(given) else list[str | None](_cluster(shapes, mirror, seed))
    names = sorted({name for name in stated if name})
    if len(names) > _core.MAX_VIEWS:
        raise DatasetError(f"{len(names)} views are more than the limit of {_core.MAX_VIEWS}")
    member = np.array([names.index(name) if name else -1 for name in stated])
    prototypes = [_prototype(shapes[member == v]) for v in range(len(names))]
    member = np.where(member < 0, _assign([shapes], prototypes)[0], member)

    opposite = [-1] * len(names)
    if mirror is not None:
        apart = np.array([_compare(np.array(prototypes), _mirrored(p, mirror))[0] for p in prototypes])
        for v, u in enumerate(apart.argmin(axis=1).tolist()):
            spread = max(np.median(_compare(shapes[member == w], prototypes[w])[0]) for w in (u, v))
            if apart[u].argmin() == v and max(apart[u, v], apart[v, u]) < 3 * spread + 0.01:
                opposite[v] = u
    views: list[View] = []
    for v, name in enumerate(names):
        mirrored = 0 <= opposite[v] < v
        pattern = views[opposite[v]].pattern if mirrored else sum(not view.mirrored for view in views)
        views.append(View(name, pattern, mirrored, opposite[v]))
    return views, member
