"""A camera above a road: given, read from a file, or found from the objects that it sees."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from carshape import _core
from carshape._arguments import Floats, Image, Numbers, PathLike, floats
from carshape.errors import CameraError

if TYPE_CHECKING:
    from carshape.model import Model


@dataclass(frozen=True)
class Camera:
    """A pinhole camera, in px. Its x is right, y down and z ahead."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Sequence[float] = ()
    """OpenCV's coefficients: k1, k2, p1, p2, k3, and up to seven more."""
    _: KW_ONLY
    height: float | None = None
    """Metres above the road. Without it, the road is not known."""
    pitch: float = 0
    """Degrees down."""
    roll: float = 0
    """Degrees clockwise, as seen from behind the camera."""
    image_size: tuple[int, int] | None = None
    """The width and height that it was made for. With them, it is scaled to fit a resized image."""
    object_scale: float = 1
    """How large the objects here are, beside those that the model learnt from."""
    deviations: dict[str, float] = field(default_factory=dict, compare=False, repr=False)
    """From `calibrate`: those of "focal", "height", "pitch" and "roll"."""

    def __post_init__(self) -> None:
        coefficients = floats("distortion", np.ravel(() if self.distortion is None else self.distortion), None)
        object.__setattr__(self, "distortion", tuple(coefficients.tolist()) if coefficients.any() else ())
        if self.image_size is not None:
            object.__setattr__(self, "image_size", tuple(map(int, floats("image_size", self.image_size, 2))))
        for name in "fx", "fy", "cx", "cy", "pitch", "roll", "object_scale", *["height"] * (self.height is not None):
            object.__setattr__(self, name, float(getattr(self, name)))
        self._core.check()

    @functools.cached_property
    def _core(self) -> _core.Camera:
        width, height = self.image_size or (0, 0)
        return _core.Camera(
            self.fx,
            self.fy,
            self.cx,
            self.cy,
            self.distortion,
            self.height,
            self.pitch,
            self.roll,
            width,
            height,
            self.object_scale,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @classmethod
    def load(cls, path: PathLike) -> Camera:
        """From carshape's JSON, or a calibration file of OpenCV or ROS."""
        from carshape.camera_files import read_fields

        try:
            return cls(**read_fields(path))
        except (ValueError, TypeError, OverflowError) as error:
            raise CameraError(f"{path}: {error}") from None

    def save(self, path: PathLike) -> None:
        import json

        from carshape._files import write

        write(path, json.dumps(self.__getstate__(), indent=1) + "\n")

    def for_image(self, width: int, height: int) -> Camera:
        """This camera for a resized image. Raises ValueError if it cannot be that image's."""
        return replace(_from_core(self._core.for_image(width, height)), deviations=self.deviations)

    def project(self, points: Numbers) -> Floats:
        """(n, 3) points in the camera's frame as (n, 2) pixels; NaN for those behind it."""
        return self._core.project(floats("points", points, None, 3))

    def to_road(self, pixels: Numbers) -> Floats:
        """(n, 2) pixels as metres to the right of the camera's foot and ahead of it; NaN above the horizon."""
        return self._core.to_road(floats("pixels", pixels, None, 2))

    def road_to_image(self, places: Numbers) -> Floats:
        return self._core.road_to_image(floats("places", places, None, 2))

    @property
    def road_axes(self) -> Floats:
        """(3, 3): the road's right, ahead and up in the camera's frame, as rows."""
        return np.reshape(self._core.road_axes(), (3, 3))


def _from_core(core: _core.Camera) -> Camera:
    fx, fy, cx, cy, distortion, height, pitch, roll, columns, rows, scale = core.fields()
    return Camera(
        fx,
        fy,
        cx,
        cy,
        distortion,
        height=height,
        pitch=pitch,
        roll=roll,
        image_size=(columns, rows),
        object_scale=scale,
    )


def core_of(camera: Camera | None) -> _core.Camera | None:
    if camera is not None and not isinstance(camera, Camera):
        raise TypeError(f"camera must be a carshape.Camera, not {type(camera).__name__}")
    return camera._core if camera else None


def calibrate(
    model: Model,
    frames: Iterable[Image],
    *,
    camera: Camera | None = None,
    focal: float | None = None,
    height: float | None = None,
    pitch: float | None = None,
    roll: float | None = None,
    distance: Numbers | None = None,
) -> Camera:
    """The focal length, height, pitch and roll of a camera, from the objects in its frames or stills.

    Values that are given are held, and so are the intrinsics and distortion of `camera`. Either `height`, or `distance`
    (x1, y1, x2, y2 of two pixels on the road, and the metres between them) fixes the scale, which otherwise rests on
    the objects being of their usual size. Raises CameraError if the objects do not fix the camera.
    """
    known = None if distance is None else floats("distance", distance, 5).tolist()
    try:
        calibrator = _core.CameraCalibrator(model._core, core_of(camera), focal, height, pitch, roll, known)
        for frame in (
            [frames] if isinstance(frames, np.ndarray) and frames.ndim < 4 and frames.shape[-1] <= 4 else frames
        ):
            calibrator.add(frame)
            if calibrator.is_full():
                break
        found, *deviations = calibrator.solve()
    except _core.CalibrationError as error:
        raise CameraError(str(error)) from None
    return replace(
        _from_core(found), deviations=dict(zip(("focal", "height", "pitch", "roll"), deviations, strict=False))
    )
