"""A statistical shape model that cleans up keypoints from any detector: it fills gaps and overrules outliers."""

import functools
from dataclasses import dataclass

import numpy as np

from carshape import _core
from carshape._arguments import Flags, Floats, Numbers, choice, floats, natural

_NOTHING, _USUAL = np.empty(0), _core.ShapeOptions()


@dataclass(slots=True, eq=False)
class ShapeFit:
    """For a batch, each array has one more axis in front."""

    points: Floats
    """(K, 2): the completed shape."""
    covariance: Floats
    """(K, 2, 2)."""
    support: Floats
    """The chance that each given point is an inlier: (K,), or (K, C) for C candidates."""
    subset: Flags
    """Likewise: the points that made the winning hypothesis."""
    coefficients: Floats
    """(modes,): the paper's b."""
    inliers: Flags
    """(K,): false where the landmark was missing or overruled."""
    hypotheses: Floats
    """(subsets, K, 2), with `keep_hypotheses`."""


def subsets_needed(subset_size: int = 5, outlier_share: float = 0.4, certainty: float = 0.99) -> int:
    """Eq. 13: how many subsets give one free of outliers with the chance `certainty`."""
    return _core.subsets_needed(subset_size, outlier_share, certainty)


@functools.lru_cache(maxsize=64)
def regulariser_options(method: str, seed: int, **settings: int) -> _core.ShapeOptions:
    options = _core.ShapeOptions()
    options.method, options.seed = choice("method", method, _core.Regulariser), natural("seed", seed, 2**64)
    for name, value in settings.items():
        setattr(options, name, value)
    return options


class ShapeModel:
    """Probabilistic PCA over Procrustes-aligned shapes (Eqs. 2 and 3). Make one with `learn`."""

    def __init__(self, core: _core.ShapeModel) -> None:
        self._core = core
        mean, modes, variances, self.noise = core.arrays()
        self.mean: Floats = mean
        """(K, 2), centred."""
        self.modes: Floats = np.reshape(modes, (-1, len(mean), 2))
        """(modes, K, 2), each of unit length."""
        self.variances: Floats = np.array(variances)
        """Along each mode. `noise` is the variance of a coordinate off the modes."""

    def fit(
        self,
        points: Numbers,
        confidence: Numbers | None = None,
        *,
        noise: float | None = None,
        method: str = "ransac",
        start: Numbers | None = None,
        subsets: int = _USUAL.subsets,
        subset_size: int = _USUAL.subset_size,
        em_steps: int = _USUAL.em_steps,
        fixed_noise: bool = False,
        keep_hypotheses: bool = False,
        seed: int = 0,
    ) -> ShapeFit:
        """Fits (K, 2) points, or (K, C, 2) candidates, with NaN where there is none.

        `confidence` is each point's chance of being right. `noise` is the deviation of the right ones, in the points'
        units; by default 1.5% of the shape's radius. `start` is an earlier (K, 2) shape to try first.
        `method` is "ransac", "gaussian", or the paper's "bpsi", "em", "btsm" and "asm".
        """
        options = regulariser_options(
            method,
            seed,
            subsets=subsets,
            subset_size=subset_size,
            em_steps=em_steps,
            fixed_noise=fixed_noise,
            keep_hypotheses=keep_hypotheses,
        )
        return self._fit(points, confidence, noise, start, options, (), 1)

    def fit_many(
        self,
        points: Numbers,
        confidence: Numbers | None = None,
        *,
        noise: float | None = None,
        method: str = "ransac",
        subsets: int = _USUAL.subsets,
        seed: int = 0,
        threads: int | None = None,
    ) -> ShapeFit:
        """`fit` for a batch: (n, K, 2) or (n, K, C, 2)."""
        options = regulariser_options(method, seed, subsets=subsets)
        return self._fit(points, confidence, noise, None, options, (len(points),), natural("threads", threads or 0))

    def _fit(
        self,
        points: Numbers,
        confidence: Numbers | None,
        noise: float | None,
        start: Numbers | None,
        options: _core.ShapeOptions,
        batch: tuple[int, ...],
        threads: int,
    ) -> ShapeFit:
        if noise is not None and not noise > 0:
            raise ValueError("noise must be positive")
        outer = (*batch, len(self.mean))
        rivals = (None,) if np.ndim(points) == len(outer) + 2 else ()
        given = floats("points", points, *outer, *rivals, 2)
        chances = _NOTHING if confidence is None else floats("confidence", confidence, *given.shape[:-1])
        starts = _NOTHING if start is None else floats("start", start, *outer, 2)
        return ShapeFit(*self._core.fit(given, chances, len(batch), noise or 0, options, starts, threads))


def learn(shapes: Numbers, *, explained: float = 0.98) -> ShapeModel:
    """Learns from (n, K, 2) shapes, with NaN where unlabelled, keeping the modes for a share of the variance."""
    return ShapeModel(_core.ShapeModel(list(floats("shapes", shapes, None, None, 2)), explained))
