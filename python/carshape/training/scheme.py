"""What the labels leave unsaid about the landmarks: mirror pairs and a skeleton."""

import re

import numpy as np

from carshape._arguments import Floats
from carshape.datasets import Dataset

_OPPOSITES = {"left": "right", "right": "left", "l": "r", "r": "l"}
_OTHER_SIDE_WORDS = {
    "near",
    "off",
    "far",
    "port",
    "starboard",
    "lf",
    "rf",
    "lh",
    "rh",
    "fl",
    "fr",
    "rl",
    "rr",
    "tl",
    "tr",
    "bl",
    "br",
}


def _words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?i:(?<=^left)|(?<=^right))", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def mirror_pairs(data: Dataset) -> list[int] | None:
    """Each landmark's opposite, or None unless every sided name has exactly one."""
    if data.mirror is not None:
        return data.mirror
    names = [_words(name) for name in data.names]
    place = {words: k for k, words in enumerate(names)}
    swapped = [tuple(_OPPOSITES.get(word, word) for word in words) for words in names]
    if swapped == names or len(place) < len(names) or any(words not in place for words in swapped):
        return None
    if any(_OTHER_SIDE_WORDS.intersection(a) for a, b in zip(names, swapped, strict=True) if a == b):
        return None
    return [place[words] for words in swapped]


def sided_pairs(names: list[str], mirror: list[int]) -> list[tuple[int, int]]:
    """Each pair as its left landmark and then its right one, where the names say which is which."""
    return [(k, m) for k, m in enumerate(mirror) if k != m and {"left", "l"}.intersection(_words(names[k]))]


def spanning_skeleton(shapes: Floats) -> list[tuple[int, int]]:
    """The tree that joins landmarks which stay close to each other, by Prim's algorithm."""
    count = shapes.shape[1]
    total, times = np.zeros((count, count)), np.zeros((count, count))
    for shape in shapes[:: max(1, len(shapes) // 300)]:
        distances = np.linalg.norm(shape[:, None] - shape, axis=2)
        total += np.nan_to_num(distances**2)
        times += ~np.isnan(distances)
    cost = np.where(times > 0, total / np.maximum(times, 1), 1e9)
    joined, edges = np.arange(count) == 0, []
    while not joined.all():
        a, b = divmod(int(np.where(joined[:, None] & ~joined, cost, np.inf).argmin()), count)
        joined[b] = True
        if times[a, b]:
            edges.append((a, b))
    return edges
