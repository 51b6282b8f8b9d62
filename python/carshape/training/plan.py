"""Everything that is decided from the labels alone, before any image is read."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from carshape import _core
from carshape._arguments import Floats, Integers, bounds
from carshape.datasets import Dataset, Item, Photo
from carshape.errors import DatasetError, listing
from carshape.training.instances import Instance, in_box
from carshape.training.mirror import named_pairs, pairs_from_shapes, sided_pairs
from carshape.training.skeleton import spanning_skeleton
from carshape.training.split import hold_out
from carshape.training.summary import Suspect
from carshape.training.suspects import flawed_items, mask_wild_points, uncross_pairs
from carshape.training.views import View, add_views

FEWEST_OBJECTS = 5
_MOST_MIDPOINTS = 4  # a few fix the centre line, and each takes outputs of the networks


@dataclass
class Plan:
    kinds: list[str]
    mirror: list[int]
    skeleton: list[tuple[int, int]]
    views: list[View]
    landmarks: list[Integers]
    """Of each view model."""
    instances: list[Instance]
    held_out: set[Photo]
    roll: float
    suspects: list[Suspect]

    def of_view_model(self, view_model: int) -> list[Instance]:
        """Those to train on."""
        return [
            s
            for s in self.instances
            if self.views[s.view].view_model == view_model and s.item.photo not in self.held_out
        ]

    def midpoints(self, view_model: int) -> list[tuple[int, int]]:
        """The widest left and right pairs of a view that mirrors itself, as indices into its landmarks."""
        own, instances = self.landmarks[view_model].tolist(), self.of_view_model(view_model)
        if self.views[instances[0].view].opposite != instances[0].view:
            return []
        shapes = np.array([instance.standard()[own] for instance in instances])
        pairs = [(k, own.index(self.mirror[name])) for k, name in enumerate(own) if self.mirror[name] in own[k + 1 :]]
        widths = {(a, b): abs(shapes[:, a, 0] - shapes[:, b, 0]) for a, b in pairs}
        totals = {pair: float(np.nansum(own)) for pair, own in widths.items()}
        return sorted(pairs, key=lambda pair: -totals[pair])[:_MOST_MIDPOINTS]

    def aspects(self) -> tuple[float, float]:
        """The usual width over height of the boxes, and of the landmarks' bounds."""
        sizes = np.array([[s.item.box[2:], bounds(s.points)[2:]] for s in self.instances]) + 1
        logs: Floats = np.log(sizes[..., 0] / sizes[..., 1])
        box, points = map(math.exp, logs.mean(axis=0).tolist())
        return box, points


def is_usable(points: Floats) -> bool:
    return int(np.isfinite(points[:, 0]).sum()) >= 2 and max(bounds(points)[2:]) >= 1


def _common_landmarks(instances: list[Instance]) -> Integers:
    """A landmark that one object in a great many has is a slip of the view label."""
    across: Floats = np.array([instance.points[:, 0] for instance in instances])
    counts: Integers = np.isfinite(across).sum(axis=0)
    return np.flatnonzero(counts > len(instances) // 100)


def _usable_items(data: Dataset, flawed: dict[Item, Suspect]) -> list[Item]:
    """A kind with too few is learnt as boxes."""
    if not data:
        raise DatasetError("the labels have only boxes; add some with landmarks, or adapt a model (--from, start=)")
    if len(data.names) < 3:
        raise DatasetError(f"training needs at least 3 landmarks, and the labels have {len(data.names)}")
    items = [item for item in data if is_usable(item.points) and item not in flawed]
    counts = Counter(item.kind for item in items)
    if (most := max(counts.values(), default=0)) < FEWEST_OBJECTS:
        problem = f"training needs at least {FEWEST_OBJECTS} objects with two or more landmarks, and has {most}"
        raise DatasetError(listing(problem, list(flawed.values()), 5))
    return [item for item in items if counts[item.kind] >= FEWEST_OBJECTS]


def instances_of(item: Item, view: int, views: list[View], mirror: list[int]) -> list[Instance]:
    opposite = views[view].opposite
    return [
        Instance(item, opposite, True, item.points[mirror], item.hidden[mirror].astype(int))
        if mirrored
        else Instance(item, view, False, item.points.copy(), item.hidden.astype(int))
        for mirrored in ((False, True) if opposite == view else (views[view].mirrored,))
    ]


def make_plan(data: Dataset, seed: int) -> Plan:
    flawed = flawed_items(data)
    items = _usable_items(data, flawed)
    shapes = np.array([in_box(item.points, item) for item in items])
    pairs = named_pairs(data) or pairs_from_shapes(data.names, shapes, np.array([i.hidden for i in items]), seed)
    mirror = pairs or list(range(len(data.names)))
    views: list[View] = []
    instances: list[Instance] = []
    for kind in dict.fromkeys(item.kind for item in items):
        chosen = [n for n, item in enumerate(items) if item.kind == kind]
        members = add_views(views, kind, shapes[chosen], [items[n].view for n in chosen], pairs, seed)
        for n, view in zip(chosen, members.tolist(), strict=True):
            instances += instances_of(items[n], view, views, mirror)
    view_models = defaultdict(list)
    for instance in instances:
        view_models[instance.item.photo].append(views[instance.view].view_model)
    skeleton, held_out = data.skeleton or spanning_skeleton(shapes), hold_out(data, view_models, seed)
    plan = Plan(data.kinds, mirror, skeleton, views, [], instances, held_out, 0, list(flawed.values()))

    rolls = []
    for view_model, view in enumerate(view for view in views if not view.mirrored):
        own = [instance for instance in instances if views[instance.view].view_model == view_model]
        if views[view.opposite] == view and view.opposite >= 0:
            plan.suspects += uncross_pairs(own, sided_pairs(data.names, mirror), data.names)
        landmarks = _common_landmarks(own)
        own = [instance for instance in own if is_usable(instance.points[landmarks])]
        if len(own) >= 10:
            plan.suspects += mask_wild_points(own, _common_landmarks(own), data.names, plan.mirror)
        usable = [s for s in plan.of_view_model(view_model) if is_usable(s.points[landmarks])]
        if not usable:
            raise DatasetError(f"the view {view.name!r} has no usable object")
        plan.landmarks.append(_common_landmarks(usable))
        rolls += [_core.roll_spread([s.standard() for s in usable])] * len(usable)
    kept = [s for s in instances if is_usable(s.points[plan.landmarks[views[s.view].view_model]])]
    roll = float(np.median(rolls))
    suspects = list({suspect.item: suspect for suspect in reversed(plan.suspects)}.values())[::-1]
    return replace(plan, instances=kept, roll=0 if roll < 0.25 else 0.7 * roll, suspects=suspects)
