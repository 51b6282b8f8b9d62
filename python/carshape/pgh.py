"""Shape search driven by pairwise geometric histograms. Segments are (n, 2, 2) arrays: both ends, x then y."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from carshape import _core, shape
from carshape._arguments import Floats, Image, Integers, Numbers, choice, floats

_MARGIN = 25  # standard px around a box: enough for a rough one, and more brings only clutter


@dataclass(frozen=True)
class Binning:
    """The circle around a baseline, and how it is divided. `distance` is "signed", "unsigned" or "radial"."""

    radius: float = 100
    angle_bins: int = 32
    distance_bins: int = 16
    along_bins: int = 1
    distance: str = "signed"

    def _core(self) -> _core.Binning:
        distance = choice("distance", self.distance, _core.Distance)
        return _core.Binning(self.radius, self.angle_bins, self.distance_bins, self.along_bins, distance)


PAPER = Binning()
DRAWINGS = Binning(along_bins=3)
PHOTOS = Binning(radius=70, angle_bins=8, distance_bins=10, along_bins=5)
"""For objects scaled to a diagonal of 282 px."""


def _segments(segments: Numbers) -> Floats:
    """Also takes x0, y0, x1, y1 rows, as OpenCV's line detectors give them."""
    flat = np.shape(segments)[-1:] == (4,)
    return floats("segments", np.reshape(segments, (-1, 2, 2)) if flat else segments, None, 2, 2)


def trace(edge_map: Image, *, tolerance: float = 2, shortest: float = 5) -> Floats:
    """Segments from an image that is non-zero on edges: thinning, splitting at junctions, polygons, merging."""
    return _core.trace(edge_map, tolerance, shortest)


def merge_collinear(segments: Numbers, *, gap: float = 6, tolerance: float = 1.5) -> Floats:
    """Joins pieces of one line whose ends are within `gap` px."""
    return _core.merge_collinear(_segments(segments), gap, tolerance)


def find_segments(image: Image, box: Numbers | None = None, *, sigma: float = 1) -> Floats:
    """Canny, then `trace`. With a box, only the region around it is read, scaled to a diagonal of 282 px."""
    from carshape._opencv import cv2

    if not sigma > 0:
        raise ValueError("sigma must be positive")
    grey, step, origin = (
        (_core.to_grey(image), 1.0, (0.0, 0.0)) if box is None else _core.standard_window(image, box, _MARGIN)
    )
    smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
    dx, dy = cv2.spatialGradient(smooth)
    strength = np.hypot(dx[::4, ::4], dy[::4, ::4], dtype=np.float32).ravel()
    rank = int(0.8 * strength.size)
    high = max(float(np.partition(strength, rank)[rank]), 12 / sigma)  # the floor keeps flat images free of edges
    edges = np.asarray(cv2.Canny(dx, dy, 0.4 * high, high, L2gradient=True), np.uint8)
    return np.asarray(trace(edges) * step + origin)


def histograms(segments: Numbers, binning: Binning = PAPER) -> Floats:
    """With each segment as baseline: (n, angle, band along it, distance), each entry a product of two lengths."""
    return _core.histograms(_segments(segments), binning._core())


def similarity(first: Numbers, second: Numbers) -> float:
    """Eq. 1 for two histograms: 1 if they are alike, 0 if they share nothing or one is empty."""
    a, b = np.asarray(first, float), np.asarray(second, float)
    return float(np.sqrt(a * b).sum() / (np.sqrt(a.sum() * b.sum()) or 1))


@dataclass(slots=True, eq=False)
class Found:
    points: Floats
    covariance: Floats
    coverage: float
    """The share of the wire frame that lies on segments."""


@dataclass(frozen=True, eq=False)
class Model:
    """A shape model, and a label for each edge of its wire frame. Make one with `train`."""

    shape: shape.ShapeModel
    _wire: _core.Wire

    @property
    def edges(self) -> Integers:
        return self._wire.edges

    def label(self, segments: Numbers) -> Floats:
        """(n, edges): how well each segment, in its better direction, matches each edge."""
        both = self._wire.label(_segments(segments))
        return np.maximum(both[..., 0], both[..., 1])

    def search(
        self,
        segments: Numbers,
        start: Numbers | None = None,
        *,
        method: str = "robust",
        regulariser: str | None = None,
        reaches: Sequence[float] | None = None,
        propose: bool | None = None,
        seed: int = 0,
    ) -> Found:
        """Finds the shape among segments.

        "robust" fits rival labelled segments by point-to-line RANSAC, and also proposes poses of its own, so it
        needs no `start`. "paper" moves to the best label on each search line and "nearest_edge" to the nearest
        segment, both by least squares for 30 rounds. `reaches` gives half the search line's length in each round.
        """
        ours = method == "robust"
        points, covariance, coverage = self._wire.search(
            self.shape._core,
            _segments(segments),
            np.empty(0) if start is None else floats("start", start, len(self.shape.mean), 2),
            choice("method", method, _core.Choice),
            reaches if reaches is not None or ours else [150] * 30,
            ours if propose is None else propose,
            shape.regulariser_options(regulariser or ("ransac" if ours else "asm"), seed),
        )
        return Found(points, covariance, coverage)


def train(
    shapes: Numbers,
    edges: Numbers,
    scenes: Iterable[Numbers] | None = None,
    *,
    binning: Binning = DRAWINGS,
    labels: str = "discriminant",
    tolerance: float = 4,
) -> Model:
    """Learns from (n, K, 2) shapes of about one size, and (m, 2) pairs of landmark indices.

    Each scene is the segments around one shape, or its image; without scenes, the wire frames themselves serve.
    Segments within `tolerance` px of an edge are examples of it. `labels` is "discriminant", "summed" (the paper's)
    or "blurred" (Evans's, from the first example).
    """
    points = floats("shapes", shapes, None, None, 2)
    pairs = floats("edges", edges, None, 2)
    if not len(pairs) or not np.isin(pairs, np.arange(points.shape[1])).all():
        raise ValueError("edges must join landmarks that exist, counted from 0")
    if scenes is None:
        scenes = [frame[~np.isnan(frame).any(axis=(1, 2))] for frame in points[:, pairs.astype(int)]]
    lines = [find_segments(s) if isinstance(s, np.ndarray) and s.dtype == np.uint8 else _segments(s) for s in scenes]
    wire = _core.Wire(
        pairs.astype(np.int32), lines, list(points), binning._core(), choice("labels", labels, _core.Labels), tolerance
    )
    return Model(shape.learn(points), wire)


def draw_labels(segments: Numbers, labels: Numbers, size: tuple[int, int]) -> Image:
    """Figure 9b: a grey picture of (width, height), each segment as bright as its label for one edge is good."""
    from carshape.drawing import lines

    ends = _segments(segments)
    values = floats("labels", labels, len(ends))
    picture = np.zeros((size[1], size[0]), np.uint8)
    levels = np.rint(40 + 215 * ((values - values.min()) / (np.ptp(values) or 1)) ** 3) if len(ends) else values
    for level in np.unique(levels).tolist():
        lines(picture, ends[levels == level], (level,), 2 if level > 200 else 1)
    return picture
