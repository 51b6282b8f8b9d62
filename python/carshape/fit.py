"""One object's landmarks and pose."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from carshape._arguments import Box, Flags, Floats


class _Record:
    __slots__: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """The oldest pickle protocols know nothing of slots."""
        return type(self), tuple(getattr(self, name) for name in self.__slots__)


@dataclass(slots=True, eq=False)
class Pose(_Record):
    """The object's x is forward, y left and z up; the camera's x is right, y down and z ahead.

    From `position` on, all are in metres in the camera's frame, and None without a camera.
    """

    azimuth: float
    """Degrees: where the camera stands as seen from the object, 0 ahead of it and 90 on its left."""
    elevation: float
    roll: float
    """Degrees clockwise in the image."""
    confidence: float
    """The chance that the azimuth is within 30 degrees."""
    projected: Floats = field(repr=False)
    """(K, 2): every landmark in the image, those on the far side too."""
    projected_corners: Floats = field(repr=False)
    """(8, 2): the 3D box in the image, in the order of `corners`."""
    rotation: Floats = field(repr=False)
    """(3, 3): camera from object."""
    position: Floats | None = None
    """(3,): the middle of the footprint."""
    covariance: Floats | None = field(default=None, repr=False)
    """(3, 3), of the position."""
    size: Floats | None = field(default=None, repr=False)
    """Length, width and height."""
    points: Floats | None = field(default=None, repr=False)
    """(K, 3)."""
    corners: Floats | None = field(default=None, repr=False)
    """(8, 3): the footprint's front left, front right, back right and back left, then the top's."""
    ground: Floats | None = field(default=None, repr=False)
    """(2,): to the right of the camera's foot and ahead of it, where the camera has a height."""
    heading: float | None = field(default=None, repr=False)
    """Degrees on the road: 0 away from the camera, 90 to the right."""
    velocity: Floats | None = field(default=None, repr=False)
    """(3,) in m/s relative to the camera, from a Tracker that is given times."""

    @property
    def speed(self) -> float | None:
        return None if self.velocity is None else math.hypot(*self.velocity)

    @property
    def rotation_y(self) -> float:
        """The direction in which it points as KITTI gives it, in radians."""
        return math.atan2(-self.rotation[2, 0], self.rotation[0, 0])


@dataclass(slots=True, eq=False)
class Fit(_Record):
    """Arrays are in the order of `names`, with NaN points for the landmarks that this view lacks."""

    points: Floats = field(repr=False)
    """(K, 2): x and y in px."""
    confidence: Floats = field(repr=False)
    """(K,): the chance that the point was seen and is right; 0 where it is NaN."""
    inliers: Flags = field(repr=False)
    """(K,): false where the point was hidden or overruled, and so filled in."""
    covariance: Floats = field(repr=False)
    """(K, 2, 2) in px squared."""
    view: str | None
    """None for a kind without landmarks."""
    box: Box
    """The whole object's x, y, width and height."""
    score: float
    """The chance that this is such an object at all."""
    track_id: int | None
    names: tuple[str, ...] = field(repr=False)
    skeleton: tuple[tuple[int, int], ...] = field(repr=False)
    kind: str = "object"
    kind_index: int = field(default=0, repr=False)
    """Into the model's `kinds`."""
    pose: Pose | None = field(default=None, repr=False)
    """None if the model has no 3D shape of this kind, or if the points fix none."""

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> Floats:
        if name not in self.names:
            raise KeyError(f"no landmark is called {name!r}; the names are {', '.join(self.names)}")
        point: Floats = self.points[self.names.index(name)]
        return point
