"""Objects through video."""

from carshape import _core
from carshape._arguments import Image, Numbers
from carshape.fit import Fit
from carshape.model import Model


class Tracker:
    """Finds, follows and drops objects in the frames of one video.

    With `detect=False`, only `add` starts a track. A hidden object coasts for `patience` frames.
    """

    def __init__(
        self,
        model: Model,
        *,
        detect: bool = True,
        threshold: float = _core.THRESHOLD,
        min_size: float = _core.MIN_SIZE,
        patience: int = _core.PATIENCE,
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"model must be a carshape.Model, not {type(model).__name__}")
        self._model = model
        self._core = _core.Tracker(model._core, detect, threshold, min_size, patience)

    def update(self, frame: Image) -> list[Fit]:
        """The objects in the next frame, oldest first. One that is coasting has no inliers and a score of 0."""
        return [self._model._fit(row) for row in self._core.update(frame)]

    def add(self, frame: Image, box: Numbers) -> Fit:
        """Starts a track from a box. If the object there is followed already, it keeps its id."""
        return self._model._fit(self._core.add(frame, box))
