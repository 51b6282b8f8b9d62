"""A trained model: loading, aligning, detecting."""

import functools
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from carshape import _core
from carshape._arguments import Floats, Image, Numbers, PathLike, choice, floats, natural
from carshape.errors import ModelError
from carshape.fit import Fit

if TYPE_CHECKING:
    from carshape.shape import ShapeModel
    from carshape.training.summary import Summary

BUNDLED = os.path.join(os.path.dirname(__file__), "car.model")
METHODS = tuple(_core.Method.__members__)
_NEED_SEGMENTS = ("pgh", "nearest_edge")


def load(path: PathLike | None = None) -> "Model":
    """The model in a file, or else the bundled car model."""
    try:
        return Model(_core.Model.load(os.fspath(BUNDLED if path is None else path)))
    except (_core.ModelError, UnicodeDecodeError) as error:
        raise ModelError(f"{BUNDLED if path is None else path}: {error}") from None


def _options(
    view: int, method: str, observer: str | None, regulariser: str | None, segments: Numbers
) -> _core.AlignOptions:
    return _core.AlignOptions(
        view,
        choice("method", method, _core.Method),
        None if observer is None else choice("observer", observer, _core.Observer),
        None if regulariser is None else choice("regulariser", regulariser, _core.Regulariser),
        segments,
    )


_plain_options = functools.cache(_options)


def options_for(
    image: Image, box: Numbers, view: int, method: str, observer: str | None = None, regulariser: str | None = None
) -> _core.AlignOptions:
    """The core's options, with the segments around the box if the observer needs them."""
    if (observer or method) not in _NEED_SEGMENTS:
        return _plain_options(view, method, observer, regulariser, ())
    from carshape.pgh import find_segments

    return _options(view, method, observer, regulariser, find_segments(image, box))


class Model:
    """Immutable, picklable and safe to share between threads. Make one with `load` or `train`."""

    def __init__(self, core: _core.Model, summary: "Summary | None" = None) -> None:
        self._core = core
        self._names = tuple(core.names())
        self._views = tuple(core.views())
        self._skeleton = tuple((a, b) for a, b in core.skeleton().tolist())
        self._summary = summary

    @property
    def names(self) -> list[str]:
        """The landmarks, in the data set's order."""
        return list(self._names)

    @property
    def views(self) -> list[str]:
        return list(self._views)

    @property
    def skeleton(self) -> list[tuple[int, int]]:
        """Pairs of indices into `names`."""
        return list(self._skeleton)

    @property
    def summary(self) -> "Summary | None":
        """The held-out error and the suspect labels, on a model that `train` has just returned."""
        return self._summary

    def align(
        self,
        image: Image,
        box: "Numbers | None" = None,
        *,
        view: str | None = None,
        start: "Fit | Numbers | None" = None,
        method: str = "robust",
        observer: str | None = None,
        regulariser: str | None = None,
    ) -> Fit:
        """Finds one object's landmarks, from a rough box (x, y, width, height) or from `start`.

        `start` is an earlier Fit, or a (K, 2) array with `view`. From a box, the view is chosen if none is given.
        `observer` and `regulariser` replace those parts of `method`.
        """
        if start is None:
            if box is None:
                raise ValueError("give box or start; to find objects without either, use detect")
            options = options_for(image, box, -1 if view is None else self._index(view), method, observer, regulariser)
            return self._fit(self._core.align(image, box, options))
        if box is not None:
            raise ValueError("give box or start, not both")
        if isinstance(start, Fit):
            view = view or start.view
            start = start.points
        if view is None and len(self._views) > 1:
            raise ValueError(f"start needs a view: one of {', '.join(self._views)}")
        points = floats("start", start, len(self._names), 2)
        index = 0 if view is None else self._index(view)
        region = self._core.box_around(points, index) if (observer or method) in _NEED_SEGMENTS else ()
        return self._fit(
            self._core.refine(image, points, options_for(image, region, index, method, observer, regulariser))
        )

    def align_many(
        self,
        images: Iterable[Image],
        boxes: Iterable[Numbers],
        *,
        views: Sequence[str | None] | None = None,
        view: str | None = None,
        method: str = "robust",
        threads: int | None = None,
    ) -> list[Fit]:
        """`align` for each image and its box, on `threads` threads or every core. `view` holds for all of them."""
        images, boxes = list(images), list(boxes)
        views = [view] * len(boxes) if views is None else views
        if not len(images) == len(boxes) == len(views):
            raise ValueError(
                f"images, boxes and views must be of one length, not {len(images)}, {len(boxes)} and {len(views)}"
            )
        options = [
            options_for(image, box, -1 if name is None else self._index(name), method)
            for image, box, name in zip(images, boxes, views, strict=True)
        ]
        return [
            self._fit(row) for row in self._core.align_many(images, boxes, options, natural("threads", threads or 0))
        ]

    def detect(
        self, image: Image, *, threshold: float = _core.THRESHOLD, min_size: float = _core.MIN_SIZE
    ) -> list[Fit]:
        """Every object whose longer side is `min_size` px or more and whose score reaches `threshold`, best first."""
        return [self._fit(row) for row in self._core.detect(image, threshold, min_size)]

    def landmarks(self, view: str) -> list[int]:
        """The indices into `names` of the landmarks that a view has."""
        return self._core.landmarks(self._index(view))

    def shape_model(self, view: str) -> "ShapeModel":
        """A view's shape model, over `landmarks(view)`."""
        from carshape.shape import ShapeModel

        return ShapeModel(self._core.shape_model(self._index(view)))

    def posterior_maps(self, image: Image, view: str) -> Floats:
        """The paper's forest over a whole image in which the object's box has a diagonal of about 282 px.

        The result is (height, width, len(landmarks(view))).
        """
        from carshape.forest import Forest

        index = self._index(view)
        step = -1 if self._core.is_mirrored(index) else 1
        maps = Forest(self._core.classifier(index)).posterior_maps(np.asarray(image)[:, ::step])
        return maps[:, ::step, 1 + np.argsort(self._core.search_order(index))]

    def save(self, path: PathLike) -> None:
        """Writes the model. A file already there is replaced only once the new one is whole."""
        from carshape._files import write

        write(path, self._core.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self._core.to_bytes(),)

    def __repr__(self) -> str:
        return f"<carshape.Model: {len(self._names)} landmarks, views {', '.join(self._views)}>"

    def _index(self, view: str) -> int:
        if view not in self._views:
            raise ValueError(f"view must be one of {', '.join(self._views)}, not {view!r}")
        return self._views.index(view)

    def _fit(self, row: "_core.FitRow") -> Fit:
        points, confidence, inliers, covariance, view, box, score, track = row
        track_id = None if track < 0 else track
        return Fit(
            points,
            confidence,
            inliers,
            covariance,
            self._views[view],
            box,
            score,
            track_id,
            self._names,
            self._skeleton,
        )


def _from_bytes(content: bytes) -> Model:
    return Model(_core.Model.from_bytes(content))
