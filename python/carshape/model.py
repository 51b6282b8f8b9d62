"""A trained model: loading, aligning, detecting."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from carshape import _core
from carshape._arguments import Floats, Image, Numbers, PathLike, as_boxes, choice, floats, natural
from carshape.camera import Camera, core_of
from carshape.errors import ModelError
from carshape.fit import Fit, Pose

if TYPE_CHECKING:
    from carshape.shape import ShapeModel
    from carshape.training.summary import Summary

BUNDLED = os.path.join(os.path.dirname(__file__), "car.model")
METHODS = tuple(_core.Method.__members__)
_BATCH, _SLOW_BATCH, _BATCH_BYTES = 1024, 32, 64 << 20  # of align_many, between chances to hear Ctrl-C
_NEED_SEGMENTS = _core.SEGMENT_READERS


def load(path: PathLike | None = None) -> Model:
    """The model in a file, or else the bundled car model."""
    try:
        return Model(_core.Model.load(os.fspath(BUNDLED if path is None else path)))
    except (_core.ModelError, UnicodeDecodeError) as error:
        raise ModelError(f"{BUNDLED if path is None else path}: {error}") from None


def _options(
    view: int, method: str, observer: str | None, regulariser: str | None, segments: Numbers, camera: Camera | None
) -> _core.AlignOptions:
    return _core.AlignOptions(
        view,
        choice("method", method, _core.Method),
        None if observer is None else choice("observer", observer, _core.Observer),
        None if regulariser is None else choice("regulariser", regulariser, _core.Regulariser),
        segments,
        core_of(camera),
    )


_plain_options = functools.lru_cache(maxsize=256)(_options)


def options_for(
    image: Image,
    box: Numbers,
    view: int,
    method: str,
    observer: str | None = None,
    regulariser: str | None = None,
    camera: Camera | None = None,
) -> _core.AlignOptions:
    """The core's options, with the segments around the box if the observer needs them."""
    if (observer or method) not in _NEED_SEGMENTS:
        return _plain_options(view, method, observer, regulariser, (), camera)
    from carshape.pgh import find_segments

    return _options(view, method, observer, regulariser, find_segments(image, box), camera)


def _jobs(
    images: Iterable[Image] | Image, boxes: Iterable[Numbers], views: Iterable[str | None]
) -> Iterator[tuple[Image, Numbers, str | None]]:
    """A generator may fill one buffer again and again, so what it gives is copied."""
    one = isinstance(images, np.ndarray) and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4))
    reused, missing = not isinstance(images, Sequence | np.ndarray), object()
    pictures: Iterator[Any] = itertools.repeat(images) if one else iter(images)
    names: Iterator[Any] = iter(views)
    for box in boxes:
        image: Any = next(pictures, missing)
        view: Any = next(names, missing)
        if image is missing or view is missing:
            raise ValueError("images, boxes and views must be of one length")
        yield image.copy() if reused and isinstance(image, np.ndarray) else image, floats("box", box, 4).tolist(), view
    if (not one and next(pictures, missing) is not missing) or (
        isinstance(views, Sequence) and next(names, missing) is not missing
    ):
        raise ValueError("images, boxes and views must be of one length")


class Model:
    """Immutable, picklable and safe to share between threads. Make one with `load` or `train`."""

    def __init__(self, core: _core.Model, summary: Summary | None = None) -> None:
        self._core = core
        self._kinds = tuple(core.kinds())
        self._names = tuple(core.names())
        self._views = tuple(core.views())
        self._skeleton = tuple((a, b) for a, b in core.skeleton().tolist())
        self._summary = summary

    @property
    def kinds(self) -> list[str]:
        """The kinds of object that it finds. Those without landmarks are found as boxes."""
        return list(self._kinds)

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
    def summary(self) -> Summary | None:
        """The held-out error and the suspect labels, on a model that `train` has just returned."""
        return self._summary

    def align(
        self,
        image: Image,
        box: Numbers | None = None,
        *,
        view: str | None = None,
        start: Fit | Numbers | None = None,
        method: str = "robust",
        observer: str | None = None,
        regulariser: str | None = None,
        camera: Camera | None = None,
        box_format: str = "xywh",
    ) -> Fit:
        """Finds one object's landmarks, from a rough box (x, y, width, height) or from `start`.

        `start` is an earlier Fit, or a (K, 2) array with `view`. From a box, the view is chosen if none is given.
        `observer` and `regulariser` replace those parts of `method`. With `camera`, the pose is in metres too.
        """
        if start is None:
            if box is None:
                raise ValueError("give box or start; to find objects without either, use detect")
            box = box if box_format == "xywh" else as_boxes([box], box_format)[0]
            options = options_for(
                image, box, -1 if view is None else self._index(view), method, observer, regulariser, camera
            )
            return self._fit(self._core.align(image, box, options))
        if box is not None:
            raise ValueError("give box or start, not both")
        if isinstance(start, Fit):
            if start.view is None:
                raise ValueError(f"start is a {start.kind}, which has no landmarks")
            view = view or start.view
            start = start.points
        if view is None and len(self._views) > 1:
            raise ValueError(f"start needs a view: one of {', '.join(self._views)}")
        points = floats("start", start, len(self._names), 2)
        index = 0 if view is None else self._index(view)
        region = self._core.box_around(points, index) if (observer or method) in _NEED_SEGMENTS else ()
        return self._fit(
            self._core.refine(image, points, options_for(image, region, index, method, observer, regulariser, camera))
        )

    def align_many(
        self,
        images: Iterable[Image] | Image,
        boxes: Iterable[Numbers],
        *,
        views: Sequence[str | None] | None = None,
        view: str | None = None,
        method: str = "robust",
        threads: int | None = None,
        camera: Camera | None = None,
        box_format: str = "xywh",
    ) -> list[Fit]:
        """`align` for each image and its box, or for each box of one image, on `threads` threads or every core.

        `view` holds for all of them.
        """
        jobs, fits = _jobs(images, boxes, itertools.repeat(view) if views is None else list(views)), list[Fit]()
        most, threads = _BATCH if method in ("robust", "fast") else _SLOW_BATCH, natural("threads", threads or 0)
        held = not isinstance(images, Sequence | np.ndarray)
        for first in jobs:
            more = min(most, _BATCH_BYTES // (np.size(first[0]) + 1)) if held else most
            pictures, given, names = zip(first, *itertools.islice(jobs, more), strict=True)
            own = as_boxes(given, box_format).tolist()
            options = [
                options_for(image, box, -1 if name is None else self._index(name), method, camera=camera)
                for image, box, name in zip(pictures, own, names, strict=True)
            ]
            fits += map(self._fit, self._core.align_many(list(pictures), own, options, threads))
        return fits

    def detect(
        self,
        image: Image,
        *,
        threshold: float = _core.THRESHOLD,
        min_size: float | None = None,
        kinds: Iterable[str] | None = None,
        camera: Camera | None = None,
    ) -> list[Fit]:
        """Every object of `kinds` whose score reaches `threshold`, best first.

        `min_size` is the smallest wanted object's longer side: by default a fortieth of the image's, from 24 to 80 px.
        """
        return [
            self._fit(row) for row in self._core.detect(image, self._detect_options(threshold, min_size, kinds, camera))
        ]

    def mean_shape(self, kind: str | None = None) -> Floats | None:
        """(K, 3): a kind's usual landmarks in metres, from the middle of its footprint; None if it has no 3D shape."""
        return self._core.solid_points(0 if kind is None else self._kind_index(kind))

    def landmarks(self, view: str) -> list[int]:
        """The indices into `names` of the landmarks that a view has."""
        return self._core.landmarks(self._index(view))

    def shape_model(self, view: str) -> ShapeModel:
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
        return (
            f"<carshape.Model: {', '.join(self._kinds)}; {len(self._names)} landmarks, views {', '.join(self._views)}>"
        )

    def _kind_index(self, kind: str) -> int:
        if kind not in self._kinds:
            raise ValueError(f"kinds must be among {', '.join(self._kinds)}, not {kind!r}")
        return self._kinds.index(kind)

    def _detect_options(
        self, threshold: float, min_size: float | None, kinds: Iterable[str] | None, camera: Camera | None
    ) -> _core.DetectOptions:
        wanted = [
            self._kind_index(kind) for kind in ([kinds] if isinstance(kinds, str) else [] if kinds is None else kinds)
        ]
        if min_size == 0 or (kinds is not None and not wanted):
            raise ValueError(
                "min_size must be from 16 to 65536" if min_size == 0 else "kinds must name at least one kind"
            )
        return _core.DetectOptions(threshold, min_size or 0, wanted, core_of(camera))

    def _index(self, view: str) -> int:
        if view not in self._views:
            raise ValueError(f"view must be one of {', '.join(self._views)}, not {view!r}")
        return self._views.index(view)

    def _fit(self, row: _core.FitRow) -> Fit:
        points, confidence, inliers, covariance, view, box, score, track, kind, pose = row
        track_id = None if track < 0 else track
        return Fit(
            points,
            confidence,
            inliers,
            covariance,
            self._views[view] if view >= 0 else None,
            box,
            score,
            track_id,
            self._names,
            self._skeleton,
            self._kinds[kind],
            kind,
            Pose(*pose) if pose else None,
        )


def _from_bytes(content: bytes) -> Model:
    return Model(_core.Model.from_bytes(content))
