"""Everything that is decided from the labels alone, before any image is read."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from carshape import _core, shape
from carshape._arguments import Floats, Integers, bounds
from carshape.datasets import Dataset, Item, Photo
from carshape.errors import DatasetError
from carshape.training.scheme import mirror_pairs, sided_pairs, spanning_skeleton
from carshape.training.summary import Suspect
from carshape.training.views import View, roll_spread, sort_into_views

FEWEST_OBJECTS = 5
_MOST_MIDDLES = 4  # a few fix the centre line, and each takes outputs of the networks
_WILD = 0.15  # of the box's diagonal, from where the other landmarks put a point


@dataclass
class Sample:
    """An object as its pattern sees it. One of a symmetric view gives two."""

    item: Item
    view: int
    """The view that it shows once mirrored, if it is."""
    mirrored: bool
    points: Floats
    """All the landmarks, in the photo's px, with their names swapped if it is mirrored."""
    hidden: Integers

    def standard(self) -> Floats:
        """Centred in its box, of unit diagonal, and mirrored."""
        return _in_box(self.points, self.item) * (-1 if self.mirrored else 1, 1)


@dataclass
class Plan:
    mirror: list[int]
    skeleton: list[tuple[int, int]]
    views: list[View]
    landmarks: list[Integers]
    """Of each pattern."""
    samples: list[Sample]
    held_out: set[Photo]
    roll: float
    suspects: list[Suspect]

    def of_pattern(self, pattern: int) -> list[Sample]:
        """Those to train on."""
        return [s for s in self.samples if self.views[s.view].pattern == pattern and s.item.photo not in self.held_out]

    def middles(self, pattern: int) -> list[tuple[int, int]]:
        """The widest left and right pairs of a view that mirrors itself, as indices into its landmarks."""
        own, samples = self.landmarks[pattern].tolist(), self.of_pattern(pattern)
        if self.views[samples[0].view].opposite != samples[0].view:
            return []
        shapes = np.array([sample.standard()[own] for sample in samples])
        pairs = [(k, own.index(self.mirror[name])) for k, name in enumerate(own) if self.mirror[name] in own[k + 1 :]]
        return sorted(pairs, key=lambda pair: -np.nansum(np.abs(np.diff(shapes[:, pair, 0]))))[:_MOST_MIDDLES]

    def aspects(self) -> tuple[float, float]:
        """The usual width over height of the boxes, and of the landmarks' bounds."""
        sizes = np.array([[s.item.box[2:], bounds(s.points)[2:]] for s in self.samples]) + 1
        box, points = np.exp(np.mean(np.log(sizes[..., 0] / sizes[..., 1]), axis=0)).tolist()
        return box, points


def _in_box(points: Floats, item: Item) -> Floats:
    x, y, width, height = item.box
    return np.asarray((points - (x + width / 2, y + height / 2)) / np.hypot(width, height))


def _is_usable(points: Floats) -> bool:
    return (~np.isnan(points[:, 0])).sum() >= 2 and max(bounds(points)[2:]) >= 1


def _flaw(item: Item) -> str | None:
    """Why the object cannot be learnt from, if it cannot."""
    if _core.overlap(item.box, (0, 0, *item.photo.size())) == 0:
        return "its box lies outside the image"
    if np.nanmedian(np.linalg.norm(_in_box(item.points, item), axis=1)) > 1:
        return "its points lie far outside its box, which should be x, y, width, height"
    return "its box is too thin" if max(item.box[2:]) > 50 * min(item.box[2:]) else None


def _hold_out(data: Dataset, samples: list[Sample], views: list[View], seed: int) -> set[Photo]:
    """Runs of neighbouring photos, since neighbours are often frames of one scene. No pattern is left short."""
    random = np.random.default_rng(seed)
    patterns: dict[Photo, list[int]] = {}
    for sample in samples:
        patterns.setdefault(sample.item.photo, []).append(views[sample.view].pattern)
    left = np.bincount([views[s.view].pattern for s in samples])
    least, held = np.maximum(0.7 * left, 2), set()
    empty = [photo for photo in data.by_photo() if photo not in patterns]
    for photos, wanted in (list(patterns), np.clip(0.07 * len(patterns), 2, 160)), (empty, min(0.15 * len(empty), 200)):
        run, taken = int(np.clip(wanted // 12, 1, 4)), 0
        for first in random.permutation(np.arange(0, len(photos), run)):
            for photo in photos[first : first + run]:
                own = np.bincount(patterns.get(photo, []), minlength=len(left))
                if taken + 1 <= wanted and (left - own >= least)[own > 0].all():
                    held.add(photo)
                    left, taken = left - own, taken + 1
    return held


def _mask_wild_points(samples: list[Sample], landmarks: Integers, names: list[str], mirror: list[int]) -> list[Suspect]:
    """Unlabels the points that a robust shape model puts far from where they were placed."""
    shapes = np.array([sample.standard()[landmarks] for sample in samples])
    fitted = shape.learn(shapes, explained=0.85).fit_many(shapes, noise=0.02, threads=1)
    distances = np.nan_to_num(np.linalg.norm(fitted.points - shapes, axis=2))
    wild = ~fitted.inliers & (distances > np.maximum(_WILD, 3 * np.quantile(distances, 0.9, axis=0)))
    suspects = []
    for sample, flags in zip(samples, wild, strict=True):
        if flags.any():
            chosen = landmarks[flags]
            listed = ", ".join(names[mirror[k] if sample.mirrored else k] for k in chosen[:4])
            suspects.append(Suspect(sample.item, f"{listed} far from the rest of the shape; left out"))
            sample.points[chosen if flags.mean() < 0.3 else landmarks] = np.nan
    return suspects


def _uncross_pairs(samples: list[Sample], pairs: list[tuple[int, int]], names: list[str]) -> list[Suspect]:
    """Seen squarely from the front or the back, all left parts lie on one side. Exchanges a pair that never does."""
    shapes = np.array([sample.standard() for sample in samples])
    sides = {
        pair: np.sign(gaps[~np.isnan(gaps)])
        for pair in pairs
        if np.isfinite(gaps := np.diff(shapes[:, pair, 0])).sum() >= 10
    }
    usual = np.sign(sum(signs.mean() for signs in sides.values()))
    crossed = [list(pair) for pair, signs in sides.items() if usual * signs.mean() < -0.9]
    if 3 * len(crossed) > len(sides) - len(crossed):
        return []
    suspects = []
    for sample, pair in itertools.product(samples, crossed):
        if np.isfinite(sample.points[pair]).any():
            sample.points[pair], sample.hidden[pair] = sample.points[pair[::-1]], sample.hidden[pair[::-1]]
            suspects.append(
                Suspect(sample.item, f"{names[pair[0]]} and {names[pair[1]]} on the wrong sides; exchanged")
            )
    return suspects


def _common_landmarks(samples: list[Sample]) -> Integers:
    """A landmark that one object in a great many has is a slip of the view label."""
    return np.flatnonzero(np.sum([~np.isnan(s.points[:, 0]) for s in samples], axis=0) > len(samples) // 100)


def make_plan(data: Dataset, seed: int) -> Plan:
    if len(data.names) < 3:
        raise DatasetError(f"training needs at least 3 landmarks, and the labels have {len(data.names)}")
    flawed = {item: Suspect(item, f"{flaw}; left out") for item in data if (flaw := _flaw(item))}
    items = [item for item in data if _is_usable(item.points) and item not in flawed]
    if len(items) < FEWEST_OBJECTS:
        problem = f"training needs at least {FEWEST_OBJECTS} objects with two or more landmarks, and has {len(items)}"
        raise DatasetError("\n  ".join([problem, *map(str, list(flawed.values())[:5])]))
    pairs = mirror_pairs(data)
    mirror = pairs or list(range(len(data.names)))
    shapes = np.array([_in_box(item.points, item) for item in items])
    views, member = sort_into_views(shapes, [item.view for item in items], pairs, seed)
    samples = []
    for item, v in zip(items, member.tolist(), strict=True):
        for mirrored in (False, True) if views[v].opposite == v else (views[v].mirrored,):
            order = mirror if mirrored else list(range(len(mirror)))
            samples.append(
                Sample(
                    item,
                    views[v].opposite if mirrored else v,
                    mirrored,
                    item.points[order],
                    item.hidden[order].astype(int),
                )
            )
    plan = Plan(
        mirror,
        data.skeleton or spanning_skeleton(shapes),
        views,
        [],
        samples,
        _hold_out(data, samples, views, seed),
        0,
        list(flawed.values()),
    )

    rolls = []
    for pattern, view in enumerate(view for view in views if not view.mirrored):
        own = [sample for sample in samples if views[sample.view].pattern == pattern]
        if views[view.opposite] == view and view.opposite >= 0:
            plan.suspects += _uncross_pairs(own, sided_pairs(data.names, mirror), data.names)
        landmarks = _common_landmarks(own)
        own = [sample for sample in own if _is_usable(sample.points[landmarks])]
        if len(own) >= 10:
            plan.suspects += _mask_wild_points(own, _common_landmarks(own), data.names, plan.mirror)
        usable = [s for s in plan.of_pattern(pattern) if _is_usable(s.points[landmarks])]
        if not usable:
            raise DatasetError(f"the view {view.name!r} has no usable object")
        plan.landmarks.append(_common_landmarks(usable))
        rolls += [roll_spread(np.array([s.standard() for s in usable]))] * len(usable)
    kept = [s for s in samples if _is_usable(s.points[plan.landmarks[views[s.view].pattern]])]
    roll = float(np.median(rolls))
    suspects = list({suspect.item: suspect for suspect in reversed(plan.suspects)}.values())[::-1]
    return replace(plan, samples=kept, roll=0 if roll < 0.25 else 0.7 * roll, suspects=suspects)
