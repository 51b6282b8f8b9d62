"""A pinhole camera that circles the origin. The car points along x; y is its left and z is up."""

from dataclasses import dataclass

import numpy as np

from carshape._arguments import Floats


@dataclass(frozen=True)
class Camera:
    azimuth: float
    """In degrees: 0 sees the front, 90 the left side."""
    elevation: float
    distance: float
    scale: float
    """Pixels for a unit of length at the target."""
    centre: tuple[float, float]
    target_height: float = 0.7

    @property
    def backward(self) -> Floats:
        a, e = np.radians([self.azimuth, self.elevation])
        return np.array([np.cos(a) * np.cos(e), np.sin(a) * np.cos(e), np.sin(e)])

    @property
    def position(self) -> Floats:
        return np.asarray(self.distance * self.backward + (0, 0, self.target_height))

    def project(self, points: Floats) -> Floats:
        back = self.backward
        right = np.array([-back[1], back[0], 0]) / np.hypot(back[0], back[1])
        local = (points - self.position) @ np.array([right, np.cross(right, back), -back]).T
        return np.asarray(self.scale * self.distance * local[..., :2] / local[..., 2:] + self.centre)
