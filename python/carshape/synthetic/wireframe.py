"""The synthetic experiment of the PGH paper's section 4.1: a turning hatchback among random lines."""

import itertools

import numpy as np

from carshape._arguments import Floats, Integers
from carshape.synthetic.camera import Camera

FRAME = 512

# The side's outline as x and z, from the foot of the nose over the roof to the foot of the tail.
_OUTLINE = np.array([(100, 0), (100, 38), (48, 52), (18, 95), (-62, 95), (-100, 50), (-100, 0)], float)


def _edges() -> Integers:
    """Points 0 to 6 are the near side, 7 to 11 the far side as far as it shows, and 12 to 15 the side window."""
    outline = [(k, (k + 1) % 7) for k in range(7)]
    across, far = [(k, k + 7) for k in range(5)], [(k, k + 1) for k in range(7, 11)]
    return np.array([*outline, *across, *far, (12, 13), (13, 14), (14, 15), (15, 12), (16, 17), (18, 19), (17, 19)])


EDGES = _edges()
"""The 23 edges that are not hidden by the body from the camera's range of angles."""


def hatchback(random: np.random.Generator, turn: float | None = None) -> Floats:
    """(20, 2) points in the middle of the frame. `turn` is from 0 to 1, over 40 degrees."""
    outline = _OUTLINE + random.normal(0, 2, _OUTLINE.shape) * (_OUTLINE[:, 1:] > 0)
    details = np.array([(38, 55), (14, 88), (-58, 88), (-84, 55), (42, 47), (42, 8), (-25, 47), (-25, 8)], float)
    near, far = np.insert(np.r_[outline, details], 1, 50, axis=1), np.insert(outline[:5], 1, -50, axis=1)
    camera = Camera(30 + 40 * (random.uniform() if turn is None else turn), 22, 900, 1, (FRAME / 2, FRAME / 2), 45)
    return camera.project(np.r_[near[:7], far, near[7:]])


def clutter(random: np.random.Generator, count: int = 200, frame: float = FRAME) -> Floats:
    """Segments of 5 to 200 px, at random places and angles."""
    centres, angles, lengths = (
        random.uniform(0, frame, (count, 2)),
        random.uniform(0, np.pi, count),
        random.uniform(5, 200, count),
    )
    half = lengths[:, None] / 2 * np.c_[np.cos(angles), np.sin(angles)]
    return np.stack([centres - half, centres + half], axis=1)


def fragmented(segments: Floats, random: np.random.Generator, missing: float = 0.15) -> Floats:
    """Each segment in one to three pieces, 3 px apart and with unsteady ends, of which a share is lost."""
    pieces = []
    for start, end in segments:
        stops, gap = (
            np.r_[0, np.sort(random.uniform(0.2, 0.8, random.integers(3))), 1],
            1.5 / np.linalg.norm(end - start),
        )
        pieces += [
            start + np.outer((a + gap, b - gap), end - start) for a, b in itertools.pairwise(stops) if b - a > 3 * gap
        ]
    kept = np.array(pieces)[random.uniform(size=len(pieces)) >= missing]
    return np.asarray(kept + random.normal(0, 0.4, kept.shape))


def scene(points: Floats, random: np.random.Generator, *, broken: bool = False) -> Floats:
    """The wire frame and 200 lines of clutter, in random order and directions."""
    segments = random.permutation(
        np.concatenate([fragmented(points[EDGES], random) if broken else points[EDGES], clutter(random)])
    )
    return np.where(random.uniform(size=(len(segments), 1, 1)) < 0.5, segments, segments[:, ::-1])


def moved(points: Floats, *, shift: tuple[float, float] = (0, 0), degrees: float = 0, scale: float = 1) -> Floats:
    """The points turned and scaled about their centre, then shifted."""
    c, s = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    return np.asarray((points - points.mean(axis=0)) @ np.array([[c, s], [-s, c]]) + points.mean(axis=0) + shift)
