"""Errors of landmarks, and detections against labelled boxes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carshape import _core
from carshape._arguments import Box, Flags, Floats, standard_scale
from carshape.datasets import Dataset, Item, Outline
from carshape.fit import Fit
from carshape.model import Model

CAP = 40.0
"""The most that one landmark's error counts for, so that one lost point does not outweigh many good ones."""
FAILURE = _core.FAILURE
"""A point, or an object on average, that is farther off than this is wrong."""
MATCH = 0.5
"""The overlap from which a detection is right."""


@dataclass(frozen=True, eq=False)
class Outcome:
    item: Item
    fit: Fit
    errors: Floats
    """(K,) at a box diagonal of 282 px, capped; NaN for landmarks that are not scored."""
    confidence: Floats

    @property
    def mean(self) -> float:
        return float(np.nanmean(self.errors))


def standard_errors(points: Floats, truth: Floats, box: Box) -> Floats:
    """Each point's distance from its label, with the true box scaled to a diagonal of 282 px, and capped."""
    return np.asarray(np.minimum(np.linalg.norm(points - truth, axis=1) * standard_scale(box), CAP))


def scored_points(outcomes: list[Outcome]) -> tuple[Floats, Floats, Flags]:
    """The error, confidence and hidden flag of every landmark that is scored."""
    errors = np.concatenate([outcome.errors for outcome in outcomes])
    scored = ~np.isnan(errors)
    confidence = np.concatenate([outcome.confidence for outcome in outcomes])
    return errors[scored], confidence[scored], np.concatenate([outcome.item.hidden for outcome in outcomes])[scored]


def _common(a: Box, b: Box) -> Box:
    left, top = max(a[0], b[0]), max(a[1], b[1])
    return left, top, max(0, min(a[0] + a[2], b[0] + b[2]) - left), max(0, min(a[1] + a[3], b[1] + b[3]) - top)


def match_detections(
    boxes: Sequence[Box], objects: Sequence[Outline], ignored: Sequence[Box], min_size: float, size: tuple[int, int]
) -> tuple[list[int | None], int]:
    """For each box, best first, the index of its object, -1 if it is false, or None if it does not count.

    Also gives the number of objects to be found. Those under `min_size` are neither required nor false.
    """
    truths = [_common(own.box, (0, 0, *size)) for own in objects]
    free = {n for n, box in enumerate(truths) if max(box[2:]) >= min_size}
    optional, required = [box for n, box in enumerate(truths) if n not in free] + list(ignored), len(free)
    outcomes: list[int | None] = []
    for box in (_common(box, (0, 0, *size)) for box in boxes):
        overlap, best = max(((_core.overlap(box, truths[n]), n) for n in free), default=(0, -1))
        if overlap >= MATCH:
            free.remove(best)
            outcomes.append(best)
            continue
        excused = (
            max(box[2:]) < min_size
            or any(_core.overlap(box, other) >= MATCH for other in optional)
            or any(np.prod(_common(box, region)[2:]) > 0.5 * box[2] * box[3] for region in ignored)
        )
        outcomes.append(None if excused else -1)
    return outcomes, required


def average_precision(hits: Flags, required: int) -> float:
    """`hits` says whether each detection is right, best first."""
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / max(required, 1))


def detection_figures(model: Model, data: Dataset) -> dict[str, float | None]:
    """Over all kinds together. All but `ap` are of the detections that reach the default threshold."""
    ranked: list[tuple[float, bool]] = []
    required, kinds = 0, defaultdict(list)
    known = [kind for kind in model.kinds if kind in data.kinds]
    for photo, objects in data.outlines().items():
        fits, size = model.detect(photo.read(), threshold=0, kinds=known or None), photo.size()
        matches, wanted = match_detections(
            [fit.box for fit in fits], objects, photo.ignored, model._core.default_min_size(size), size
        )
        required += wanted
        for fit, match in zip(fits, matches, strict=True):
            if match is None:
                continue
            ranked.append((-fit.score, match >= 0))
            if match >= 0 and fit.score >= _core.THRESHOLD:
                kinds[objects[match].kind].append(fit.kind == objects[match].kind)
    shown = [hit for score, hit in ranked if -score >= _core.THRESHOLD]
    return {
        "ap": average_precision(np.array([hit for _, hit in sorted(ranked)], bool), required) if required else None,
        "precision": float(np.mean(shown)) if shown else None,
        "recall": sum(shown) / required if required else None,
        "kind_right": float(np.mean([np.mean(own) for own in kinds.values()])) if kinds and len(known) > 1 else None,
    }
