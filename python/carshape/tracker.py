"""Objects through video."""

import operator
from collections.abc import Iterable

from carshape import _core
from carshape._arguments import Image, Numbers, as_boxes
from carshape.camera import Camera
from carshape.fit import Fit
from carshape.model import Model


class Tracker:
    """Finds, follows and drops objects in the frames of one video.

    With `detect=False`, only the caller's boxes start tracks. A hidden object coasts for `patience` frames.
    With `camera`, poses are in metres, and have velocities if the frames are given their times.
    """

    def __init__(
        self,
        model: Model,
        *,
        detect: bool = True,
        threshold: float = _core.THRESHOLD,
        min_size: float | None = None,
        patience: int = _core.PATIENCE,
        kinds: Iterable[str] | None = None,
        camera: Camera | None = None,
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"model must be a carshape.Model, not {type(model).__name__}")
        self._model = model
        self._core = _core.Tracker(
            model._core, detect, model._detect_options(threshold, min_size, kinds, camera), patience
        )

    def update(
        self,
        frame: Image,
        time: float | None = None,
        *,
        boxes: Numbers | None = None,
        ids: Iterable[int] | None = None,
        box_format: str = "xywh",
    ) -> list[Fit]:
        """The objects in the next frame, oldest first. One that is coasting has no inliers and a score of 0.

        `time` is in seconds. With `boxes`, there is a fit for each of them in order, and no search. `ids` become their
        track ids; a box whose id is negative is fitted and not followed.
        """
        given = None if boxes is None else as_boxes(boxes, box_format).tolist()
        numbers = [] if ids is None else [operator.index(number) for number in ids]
        if ids is not None and len(numbers) != len(given or []):
            raise ValueError("ids must have one entry for each of boxes")
        return [self._model._fit(row) for row in self._core.update(frame, given, numbers, time)]

    def add(self, frame: Image, box: Numbers, *, box_format: str = "xywh") -> Fit:
        """Starts a track from a box. If the object there is followed already, it keeps its id."""
        return self._model._fit(self._core.add(frame, box if box_format == "xywh" else as_boxes([box], box_format)[0]))
