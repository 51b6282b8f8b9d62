"""Scoring a model against labels."""

from dataclasses import dataclass, field

import numpy as np

from carshape._arguments import Box, Flags, Floats, PathLike, standard_scale
from carshape.datasets import Dataset, Item
from carshape.errors import DatasetError
from carshape.fit import Fit
from carshape.model import Model

CAP = 40.0
"""The most that one landmark's error counts for, so that one lost point does not outweigh many good ones."""
FAILURE = 10.0
"""A point, or an object on average, that is farther off than this is wrong."""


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


def _outcome(item: Item, fit: Fit) -> Outcome:
    errors = standard_errors(fit.points, item.points, item.box)
    if np.isfinite(errors).sum() < item.labelled.sum() / 2:  # a view that is plainly wrong
        return Outcome(item, fit, np.where(item.labelled, CAP, np.nan), np.zeros(len(errors)))
    return Outcome(item, fit, errors, fit.confidence)


def _auc(confidence: Floats, bad: Flags) -> float | None:
    """The chance that a bad point has less confidence than a good one."""
    if bad.all() or not bad.any():
        return None
    low = np.sort(confidence[bad])
    below = sum(np.searchsorted(low, confidence[~bad], side).mean() for side in ("left", "right"))
    return float(below / 2 / len(low))


@dataclass(frozen=True, eq=False)
class Report:
    """Errors are in px after scaling each true box to a diagonal of 282 px."""

    objects: int
    mean: float
    """Over each object's landmarks, and then over the objects."""
    median: float
    """Over all landmarks."""
    failures: float
    """The share of objects whose mean error is above 10 px."""
    answered: float
    """The share of the labelled landmarks that were predicted."""
    view_right: float
    hidden_auc: float | None
    wrong_auc: float | None
    outcomes: list[Outcome] = field(repr=False)
    model: Model = field(repr=False)

    def as_dict(self) -> dict[str, float | None]:
        return {name: value for name, value in vars(self).items() if name not in ("outcomes", "model")}

    def __getitem__(self, name: str) -> float | None:
        return self.as_dict()[name]

    def save_html(self, path: PathLike) -> None:
        """One self-contained page: errors by landmark and view, calibration, shape modes and the worst fits."""
        from carshape._files import write
        from carshape.report import page

        write(path, page(self))


def scored_points(outcomes: list[Outcome]) -> tuple[Floats, Floats, Flags]:
    """The error, confidence and hidden flag of every landmark that is scored."""
    errors = np.concatenate([outcome.errors for outcome in outcomes])
    scored = ~np.isnan(errors)
    confidence = np.concatenate([outcome.confidence for outcome in outcomes])
    return errors[scored], confidence[scored], np.concatenate([outcome.item.hidden for outcome in outcomes])[scored]


def evaluate(model: Model, data: Dataset, *, method: str = "robust", choose_view: bool = False) -> Report:
    """Aligns each object from its `start_box`, or else its box, and in its view unless `choose_view` is set."""
    if not isinstance(model, Model) or not isinstance(data, Dataset):
        raise TypeError("evaluate takes a Model and then a Dataset")
    if not set(data.names) & set(model.names):
        raise DatasetError(
            f"the labels name none of the model's landmarks: they have {data.names[0]!r}, it has {model.names[0]!r}"
        )
    groups = {
        photo: [i for i in items if i.labelled.any()]
        for photo, items in data.renamed_to(model.names).by_photo().items()
    }
    groups = {photo: items for photo, items in groups.items() if items}
    if not groups:
        raise DatasetError("no object has a landmark of the model's")
    data.check_images(groups)
    outcomes = []
    for photo, items in groups.items():
        image = photo.read()
        for item in items:
            view = item.view if item.view in model.views and not choose_view else None
            outcomes.append(_outcome(item, model.align(image, item.start_box or item.box, view=view, method=method)))
    errors, confidence, hidden = scored_points(outcomes)
    means = np.array([outcome.mean for outcome in outcomes])
    return Report(
        objects=len(outcomes),
        mean=float(means.mean()),
        median=float(np.median(errors)),
        failures=float(np.mean(means > FAILURE)),
        answered=len(errors) / int(sum(outcome.item.labelled.sum() for outcome in outcomes)),
        view_right=float(np.mean([outcome.fit.view == outcome.item.view for outcome in outcomes])),
        hidden_auc=_auc(confidence, hidden),
        wrong_auc=_auc(confidence, errors > FAILURE),
        outcomes=outcomes,
        model=model,
    )
