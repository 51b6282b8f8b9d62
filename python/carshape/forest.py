"""Extremely randomised trees with tests d(i) < d(j), and the paper's way of training them on landmarks."""

from collections.abc import Iterable

import numpy as np

from carshape import _core, hog
from carshape._arguments import Floats, Image, Integers, Numbers, floats, natural

USUAL = _core.ForestOptions()
_ANGLES = np.arange(12) * np.pi / 6
NEGATIVE_OFFSETS: Floats = np.concatenate([radius * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)] for radius in (5, 10, 15)])
"""The 36 negatives of a landmark lie on three circles, 5 px apart."""


def _bytes(descriptors: Image, length: int | None = None) -> Image:
    if not isinstance(descriptors, np.ndarray) or descriptors.dtype != np.uint8:
        raise TypeError("descriptors must be a NumPy array of dtype uint8")
    if descriptors.ndim != 2 or length not in (None, descriptors.shape[1]):
        raise ValueError(f"descriptors must have the shape (n, {length or 'values'}), not {descriptors.shape}")
    return descriptors


class Forest:
    """A classifier of byte descriptors. Make one with `grow`."""

    def __init__(self, core: _core.Forest) -> None:
        self._core = core

    @property
    def tests(self) -> Integers:
        """(trees, 2 ** depth, 3): i, j and t. Node n, from 1, leads to 2n + 1 if d(i) - d(j) < t, else to 2n."""
        return self._core.arrays()[1]

    @property
    def leaves(self) -> Floats:
        """(trees, 2 ** depth, classes): each leaf's class histogram, in steps of 1 / 255."""
        return self._core.arrays()[2] / 255

    def posteriors(self, descriptors: Image) -> Floats:
        """Eq. 15: (n, classes)."""
        return self._core.posteriors(_bytes(descriptors, self._core.features))

    def posterior_maps(self, image: Image) -> Floats:
        """(height, width, classes), for a forest grown on `hog.descriptors`.

        Posteriors are computed at every second pixel, and are 0 within 20 px of the border.
        """
        coarse = self._core.posterior_map(image)
        maps = np.zeros((*image.shape[:2], coarse.shape[2]), np.float32)
        rows, columns = 2 * coarse.shape[0], 2 * coarse.shape[1]
        for y, x in ((19, 19), (19, 20), (20, 19), (20, 20)):
            maps[y : y + rows : 2, x : x + columns : 2] = coarse
        return maps


def grow(
    descriptors: Image,
    labels: Numbers,
    *,
    trees: int = USUAL.trees,
    depth: int = USUAL.depth,
    samples: int = USUAL.samples,
    candidates: int = USUAL.candidates,
    balanced: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> Forest:
    """Grows each tree on `samples` bootstrap samples of (n, values) uint8 descriptors with class numbers from 0.

    Each test is the best of `candidates` random ones; the paper's is 1. With `balanced`, class 0 fills half of each
    tree's samples however common it is.
    """
    classes = floats("labels", labels, len(_bytes(descriptors)))
    if not np.all((classes >= 0) & (classes < 65536) & (classes == classes.round())):
        raise ValueError("labels must be class numbers, from 0 to 65535")
    count = int(classes.max(initial=0)) + 1
    return Forest(
        _core.Forest(
            descriptors,
            classes.astype(np.int32),
            count,
            balanced,
            trees,
            depth,
            samples,
            candidates,
            natural("seed", seed, 2**64),
            threads or 0,
        )
    )


def landmark_samples(images: Iterable[Image], shapes: Iterable[Numbers]) -> tuple[Image, Integers]:
    """Descriptors and labels for a joint forest: class k + 1 at landmark k, and class 0 at its negatives.

    Each shape is (K, 2). Give NaN for hidden landmarks, which are left out.
    """
    descriptors, labels = [np.empty((0, 576), np.uint8)], [np.empty(0, np.int64)]
    for image, shape in zip(images, shapes, strict=True):
        points = floats("shapes", shape, None, 2)
        shown = np.flatnonzero(~np.isnan(points).any(axis=1))
        negatives = (points[shown, None] + NEGATIVE_OFFSETS).reshape(-1, 2)
        descriptors.append(hog.descriptors(image, np.concatenate([points[shown], negatives])))
        labels.append(np.concatenate([shown + 1, np.zeros(len(negatives), np.int64)]))
    return np.concatenate(descriptors), np.concatenate(labels)
