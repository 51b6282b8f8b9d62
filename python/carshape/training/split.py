"""Which photos are held out."""

import hashlib
from collections import Counter, defaultdict

import numpy as np

from carshape.datasets import Dataset, Photo


def _digest(photo: Photo) -> bytes:
    return hashlib.sha256(photo.path.read_bytes() if photo.path else np.ascontiguousarray(photo.read()).data).digest()


def _twins(data: Dataset) -> list[list[Photo]]:
    """Groups the copies of a photo: those with the same bytes, and those saved anew, which have the same labels."""
    labels = {
        photo: np.round(items[0].points / photo.size(), 3).tobytes()
        for photo, items in data.by_photo().items()
        if items
    }
    times = Counter(labels.values())
    first: dict[bytes, Photo] = {}
    groups = defaultdict(list)
    for photo in data.by_photo():
        keys = [_digest(photo)]
        if photo in labels and times[labels[photo]] < 0.5 * len(labels):  # else the object never moves
            keys.append(labels[photo])
        leader = next((first[key] for key in keys if key in first), photo)
        first |= dict.fromkeys(keys, leader)
        groups[leader].append(photo)
    return list(groups.values())


def hold_out(data: Dataset, view_models: dict[Photo, list[int]], seed: int, share: float = 0.07) -> set[Photo]:
    """Runs of neighbouring photos, since neighbours are often frames of one scene. No view model is left short."""
    random, groups, held = np.random.default_rng(seed), _twins(data), set[Photo]()
    left = np.bincount([v for own in view_models.values() for v in own], minlength=1)
    least = np.maximum(0.7 * left, 2)
    marked = [group for group in groups if any(photo in view_models for photo in group)]
    others = [group for group in groups if not any(photo in view_models for photo in group)]
    most = np.clip(0.04 * len(marked), 160, 400)
    for part, wanted in (marked, np.clip(share * len(marked), 2, most)), (others, min(0.15 * len(others), 200)):
        run, taken = int(np.clip(wanted // 12, 1, 4)), 0
        for start in random.permutation(np.arange(0, len(part), run)):
            for group in part[start : start + run]:
                own = np.bincount([v for photo in group for v in view_models.get(photo, [])], minlength=len(left))
                if taken + 1 <= wanted and (left - own >= least)[own > 0].all():
                    held.update(group)
                    left, taken = left - own, taken + 1
    return held
