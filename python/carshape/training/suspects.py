"""Finding the labels that cannot be right."""

import itertools

import numpy as np

from carshape import _core, shape
from carshape._arguments import Integers
from carshape.datasets import Dataset, Item
from carshape.training.instances import Instance, in_box
from carshape.training.summary import Suspect

_WILD = 0.15  # of the box's diagonal, from where the other landmarks put a point


def _flaw(item: Item) -> str | None:
    """Why the object cannot be learnt from, if it cannot."""
    if _core.overlap(item.box, (0, 0, *item.photo.size())) == 0:
        return "its box lies outside the image"
    if np.nanmedian(np.linalg.norm(in_box(item.points, item), axis=1)) > 1:
        return "its points lie far outside its box, which should be x, y, width, height"
    return "its box is too thin" if max(item.box[2:]) > 50 * min(item.box[2:]) else None


def flawed_items(data: Dataset) -> dict[Item, Suspect]:
    return {item: Suspect(item, f"{reason}; left out") for item in data if (reason := _flaw(item))}


def mask_wild_points(
    instances: list[Instance], landmarks: Integers, names: list[str], mirror: list[int]
) -> list[Suspect]:
    """Unlabels the points that a robust shape model puts far from where they were placed."""
    shapes = np.array([instance.standard()[landmarks] for instance in instances])
    fitted = shape.learn(shapes, explained=0.85).fit_many(shapes, noise=0.02, threads=1)
    distances = np.nan_to_num(np.linalg.norm(fitted.points - shapes, axis=2))
    wild = ~fitted.inliers & (distances > np.maximum(_WILD, 3 * np.quantile(distances, 0.9, axis=0)))
    suspects = []
    for instance, flags in zip(instances, wild, strict=True):
        if flags.any():
            chosen = landmarks[flags]
            listed = ", ".join(names[mirror[k] if instance.mirrored else k] for k in chosen[:4])
            suspects.append(Suspect(instance.item, f"{listed} far from the rest of the shape; left out"))
            instance.points[chosen if flags.mean() < 0.3 else landmarks] = np.nan
    return suspects


def uncross_pairs(instances: list[Instance], pairs: list[tuple[int, int]], names: list[str]) -> list[Suspect]:
    """Seen squarely from the front or the back, all left parts lie on one side. Exchanges a pair that never does."""
    shapes = np.array([instance.standard() for instance in instances])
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
    for instance, pair in itertools.product(instances, crossed):
        if np.isfinite(instance.points[pair]).any():
            instance.points[pair], instance.hidden[pair] = instance.points[pair[::-1]], instance.hidden[pair[::-1]]
            suspects.append(
                Suspect(instance.item, f"{names[pair[0]]} and {names[pair[1]]} on the wrong sides; exchanged")
            )
    return suspects
