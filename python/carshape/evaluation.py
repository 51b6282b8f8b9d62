"""Scoring a model against labels."""

import math
from dataclasses import dataclass, field

import numpy as np

from carshape._arguments import Flags, Floats, PathLike
from carshape._files import write
from carshape.datasets import Dataset, Item
from carshape.errors import DatasetError
from carshape.fit import Fit
from carshape.model import Model
from carshape.report import page
from carshape.scoring import CAP, FAILURE, Outcome, detection_figures, scored_points, standard_errors


def _outcome(item: Item, fit: Fit) -> Outcome:
    errors = standard_errors(fit.points, item.points, item.box)
    if np.isfinite(errors).sum() < item.labelled.sum() / 2:  # a view that is plainly wrong
        return Outcome(item, fit, np.where(item.labelled, CAP, np.nan), np.zeros(len(errors)))
    return Outcome(item, fit, errors, fit.confidence)


def auc(confidence: Floats, bad: Flags) -> float | None:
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
    outcomes: list[Outcome] = field(repr=False)
    model: Model = field(repr=False)
    mean: float = math.nan
    """Over each object's landmarks, and then over the objects."""
    median: float = math.nan
    """Over all landmarks."""
    failures: float = math.nan
    """The share of objects whose mean error is above 10 px."""
    answered: float = math.nan
    """The share of the labelled landmarks that were predicted."""
    view_right: float | None = None
    """Of the objects whose labels name one of the model's views."""
    hidden_auc: float | None = None
    wrong_auc: float | None = None
    detection: dict[str, float | None] = field(default_factory=dict)
    """`ap`, `precision`, `recall` and `kind_right`, if they were asked for."""
    unscored: list[str] = field(default_factory=list)
    """The labels' landmarks that the model lacks."""

    def as_dict(self) -> dict[str, float | None]:
        names = "objects", "mean", "median", "failures", "answered", "view_right", "hidden_auc", "wrong_auc"
        return {name: getattr(self, name) for name in names if self.outcomes} | self.detection

    def __getitem__(self, name: str) -> float | None:
        return self.as_dict()[name]

    def save_html(self, path: PathLike) -> None:
        """One self-contained page: errors by landmark and view, calibration, shape modes and the worst fits."""
        write(path, page(self.as_dict(), self.outcomes, self.model))


def evaluate(
    model: Model, data: Dataset, *, method: str = "robust", choose_view: bool = False, detect: bool = False
) -> Report:
    """Aligns each object from its `start_box`, or else its box, and in its view unless `choose_view` is set.

    With `detect`, or if the labels have only boxes, the detector is scored too.
    """
    if not isinstance(model, Model) or not isinstance(data, Dataset):
        raise TypeError("evaluate takes a Model and then a Dataset")
    data = data.without_absent_backgrounds()
    if not data:
        data.check_images()
        return Report(0, [], model, detection=detection_figures(model, data))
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
    data.check_images(None if detect else groups)
    outcomes = []
    for photo, items in groups.items():
        image = photo.read()
        for item in items:
            view = item.view if item.view in model.views and not choose_view else None
            outcomes.append(_outcome(item, model.align(image, item.start_box or item.box, view=view, method=method)))
    errors, confidence, hidden = scored_points(outcomes)
    views = [outcome.fit.view == outcome.item.view for outcome in outcomes if outcome.item.view in model.views]
    means = np.array([outcome.mean for outcome in outcomes])
    return Report(
        objects=len(outcomes),
        mean=float(means.mean()),
        median=float(np.median(errors)),
        failures=float(np.mean(means > FAILURE)),
        answered=len(errors) / int(sum(outcome.item.labelled.sum() for outcome in outcomes)),
        view_right=float(np.mean(views)) if views else None,
        hidden_auc=auc(confidence, hidden),
        wrong_auc=auc(confidence, errors > FAILURE),
        outcomes=outcomes,
        model=model,
        detection=detection_figures(model, data) if detect else {},
        unscored=[name for name in data.names if name not in model.names],
    )
