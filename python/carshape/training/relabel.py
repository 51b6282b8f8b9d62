"""Putting a user's labels in the terms of the model that is to be adapted."""

from dataclasses import replace

import numpy as np

from carshape import _core
from carshape._arguments import Box, Floats, Image
from carshape.datasets import Dataset, Item, Outline, Photo
from carshape.datasets.dataset import UNNAMED
from carshape.fit import Fit
from carshape.model import Model
from carshape.scoring import CAP, MATCH, standard_errors

_FAINT, _SURE = 0.3, 0.8  # scores


def _views_of_kinds(start: Model) -> dict[str, list[str]]:
    """The views of each kind that has any."""
    views: dict[str, list[str]] = {}
    for view in _core.Scheme(start._core).views:
        views.setdefault(start.kinds[view.kind], []).append(view.name)
    return views


def _known_kind(kind: str, start: Model) -> str | None:
    return next((own for own in start.kinds if own.casefold() == kind.casefold()), None)


def continues(data: Dataset, start: Model) -> bool:
    """Whether the labels are of the model's own objects, and not of new ones that are to get a head start."""
    if not data:
        return True
    if all(name.isdigit() for name in data.names) and data.names != start.names:
        return False  # two sets that number their landmarks need not mean the same by them
    named = any(_known_kind(item.kind, start) in _views_of_kinds(start) and item.kind != UNNAMED for item in data)
    return named or 2 * len(set(data.names) & set(start.names)) >= min(len(data.names), len(start.names))


def mean_in_box(start: Model, view: str, box: Box) -> Floats:
    """Over all the model's names."""
    index, points = start.views.index(view), np.full((len(start.names), 2), np.nan)
    own = start._core.mean_in_box(index, box)
    if start._core.is_mirrored(index):
        own[:, 0] = 2 * box[0] + box[2] - own[:, 0]
    points[start._core.search_order(index)] = own
    return points


def _view(item: Item, start: Model, views: list[str], image: Image) -> str:
    """The stated one, or the one whose mean shape is nearest to the labels."""
    known = item.points[: len(start.names)]
    if item.view in views:
        return str(item.view)
    if np.isfinite(known[:, 0]).sum() < 3:
        seen = start.align(image, item.box).view
        return seen if seen in views else views[0]

    def misfit(view: str) -> float:
        errors = standard_errors(mean_in_box(start, view, item.box), known, item.box)
        return float(np.nan_to_num(errors, nan=CAP)[np.isfinite(known[:, 0])].mean())

    return min(views, key=misfit)


def _completed(item: Item, start: Model, absent: list[int], image: Image) -> Item:
    """The landmarks that the labels never name are the model's own, so that it does not unlearn them."""
    views = _views_of_kinds(start)
    kind = own if (own := _known_kind(item.kind, start)) in views else next(iter(views))
    view, points, hidden = _view(item, start, views[str(kind)], image), item.points.copy(), item.hidden.copy()
    if absent:
        fit = start.align(image, item.box, view=view)
        points[absent], hidden[absent] = fit.points[absent], ~fit.inliers[absent] & np.isfinite(fit.points[absent, 0])
    return replace(item, points=points, hidden=hidden, kind=str(kind), view=view)


def _outline(outline: Outline, start: Model, fits: list[Fit], aliases: dict[str, str]) -> Outline:
    """Where the labels do not say, a box has the kind and the view that the model takes it for."""
    seen = next((fit for fit in fits if _core.overlap(fit.box, outline.box) >= MATCH), None)
    guess = seen.kind if seen else start.kinds[0]
    kind = aliases.get(outline.kind) or (guess if outline.kind == UNNAMED else _known_kind(outline.kind, start))
    view = seen.view if seen and seen.kind == kind else None
    return Outline(outline.box, kind or outline.kind, outline.view or view)


def relabel(data: Dataset, start: Model) -> tuple[Dataset, dict[Photo, list[Outline]]]:
    """The same labels over the model's kinds, views and landmarks, with any new ones after them.

    What the model finds and the labels lack is false only if they seem to name every object of its kind. Labels of
    landmarks seldom do, so there it is ignored. Those of them that the model is sure of are returned too.
    """
    absent = [k for k, name in enumerate(start.names) if name not in data.names]
    data = data.renamed_to(list(dict.fromkeys(start.names + data.names)))
    covered = {_known_kind(kind, start) for kind in data.kinds} if UNNAMED not in data.kinds else set(start.kinds)
    items, sure = list[Item](), dict[Photo, list[Outline]]()
    for photo, group in data.by_photo().items():
        image = photo.read()
        fits, own = start.detect(image, threshold=_FAINT), [_completed(item, start, absent, image) for item in group]
        aliases = {old.kind: new.kind for old, new in zip(group, own, strict=True)}
        boxes = [_outline(outline, start, fits, aliases) for outline in photo.other_boxes]
        labelled = [outline.box for outline in boxes] + [item.box for item in own]
        unlabelled = [
            fit
            for fit in fits
            if (data or fit.kind not in covered) and all(_core.overlap(fit.box, box) < MATCH for box in labelled)
        ]
        copy = replace(photo, other_boxes=boxes, ignored=photo.ignored + [fit.box for fit in unlabelled])
        sure[copy] = [Outline(fit.box, fit.kind, fit.view) for fit in unlabelled if fit.score >= _SURE]
        items += [replace(item, photo=copy) for item in own]
    return replace(data, items=items, photos=list(sure)), sure
