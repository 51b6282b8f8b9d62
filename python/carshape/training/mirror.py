"""Which landmarks are each other's mirror images: as stated, by their names, or by the shapes."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from carshape import _core, shape
from carshape._arguments import Floats
from carshape.datasets import Dataset

_OPPOSITES = {"left": "right", "right": "left", "l": "r", "r": "l"}
_OTHER_SIDE_WORDS = {"near", "off", "far", "port", "starboard"} | {"lf", "rf", "lh", "rh", "fl", "fr", "rl", "rr"}
_OTHER_SIDE_WORDS |= {"tl", "tr", "bl", "br"}
_FEWEST_SHAPES = 10


def _words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?i:(?<=^left)|(?<=^right))", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def named_pairs(data: Dataset, *, unsided_too: bool = False) -> list[int] | None:
    """Each landmark's opposite, if every sided name has exactly one and, without `unsided_too`, some are sided."""
    if data.mirror is not None:
        return data.mirror
    names = [_words(name) for name in data.names]
    place = {words: k for k, words in enumerate(names)}
    swapped = [tuple(_OPPOSITES.get(word, word) for word in words) for words in names]
    unsided = swapped == names and not (unsided_too and not any(word.isdigit() for words in names for word in words))
    if unsided or len(place) < len(names) or any(words not in place for words in swapped):
        return None
    if any(_OTHER_SIDE_WORDS.intersection(a) for a, b in zip(names, swapped, strict=True) if a == b):
        return None
    return [place[words] for words in swapped]


def sided_pairs(names: list[str], mirror: list[int]) -> list[tuple[int, int]]:
    """Each pair as its left landmark and then its right one, where the names say which is which."""
    return [(k, m) for k, m in enumerate(mirror) if k != m and {"left", "l"}.intersection(_words(names[k]))]


def stated_pairs(names: list[str], pairs: Iterable[Sequence[str | int]]) -> list[int]:
    """Each landmark's opposite, from pairs of names or of indices. One that is in no pair is its own."""
    mirror = list(range(len(names)))
    for pair in pairs:
        if isinstance(pair, str | int) or len(pair) != 2:
            raise ValueError(f"mirror must list pairs of landmarks, and {pair!r} is none")
        if unknown := [end for end in pair if end not in names and end not in range(len(names))]:
            raise ValueError(f"mirror names {unknown[0]!r}, which is no landmark of the labels")
        a, b = (names.index(end) if isinstance(end, str) else int(end) for end in pair)
        if mirror[a] not in (a, b) or mirror[b] not in (a, b):
            raise ValueError(f"mirror gives {names[a]!r} or {names[b]!r} two opposites")
        mirror[a], mirror[b] = b, a
    return mirror


def _distances(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.linalg.norm(a[:, None] - b, axis=2) / np.hypot(*np.ptp(b, axis=0)))


def _across_upright_axis(mean: Floats) -> list[int] | None:
    """For a mean shape that is its own mirror image, as a face's is."""
    flipped = np.column_stack([mean * (-1, 1), np.ones(len(mean))])
    rough = _distances(flipped[:, :2], mean).argmin(axis=1)
    distances = _distances(flipped @ np.linalg.lstsq(flipped, mean[rough], rcond=None)[0], mean)
    mirror, (nearest, second) = distances.argmin(axis=1), np.sort(distances, axis=1)[:, :2].T
    paired = (mirror[mirror] == np.arange(len(mean))).all() and (mirror != np.arange(len(mean))).sum() >= 4
    return mirror.tolist() if paired and nearest.max() < 0.04 and (nearest < 0.6 * second).all() else None


def _faces_both_ways(shapes: Floats, hidden: Floats, seed: int) -> bool:
    """For a flat object, as a fish is: the same shape in both hands, and no sign of a near and a far side."""
    clusters, flipped = np.array(_core.cluster_shapes(list(shapes), list(range(shapes.shape[1])), seed)).T
    if clusters.any() or not 0.1 < flipped.mean() < 0.9:
        return False
    mean, unseen = shape.learn(shapes[flipped == 0]).mean, np.isnan(shapes[..., 0]) | (hidden > 0)
    overlapping = np.sort(_distances(mean, mean), axis=1)[:, 1] < 0.025
    sided = np.abs(unseen[flipped == 0].mean(axis=0) - unseen[flipped == 1].mean(axis=0)) > 0.3
    return not (overlapping.any() or sided.any())


def pairs_from_shapes(names: list[str], shapes: Floats, hidden: Floats, seed: int) -> list[int] | None:
    """None unless the shapes leave no doubt."""
    if len(shapes) < _FEWEST_SHAPES or (np.isfinite(shapes[..., 0]).mean(axis=0) < 0.5).any():
        return None
    if _core.roll_spread(list(shapes)) < 0.4 and (mirror := _across_upright_axis(shape.learn(shapes).mean)):
        return mirror
    sided = any(word in _OPPOSITES or word in _OTHER_SIDE_WORDS for name in names for word in _words(name))
    return list(range(len(names))) if not sided and _faces_both_ways(shapes, hidden, seed) else None
