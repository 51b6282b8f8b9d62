"""Teaching a trained model a few more labels, while it keeps what it knew."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from carshape import _core
from carshape._core import Role
from carshape.datasets import Dataset, Outline, Photo
from carshape.errors import DatasetError
from carshape.evaluation import evaluate
from carshape.model import Model
from carshape.scoring import detection_figures
from carshape.training import corpus, networks
from carshape.training.instances import Instance
from carshape.training.mirror import named_pairs
from carshape.training.networks import Change
from carshape.training.plan import Plan, instances_of, is_usable
from carshape.training.relabel import mean_in_box, relabel
from carshape.training.run import Run
from carshape.training.split import hold_out
from carshape.training.summary import Summary
from carshape.training.suspects import flawed_items
from carshape.training.views import View

_FEWEST_PHOTOS, _HELD_OUT_SHARE = 5, 0.15
_FEWEST_LABELS = 2  # of a new landmark, for a view to get it
_FAR_OFF, _FEWEST_MISSES = 6, 10  # standard px; of fewer labels, a hard landmark would pass for one that has moved
_FOUND_ENOUGH = 0.9  # a detector that finds this share of the labelled objects is left as it is


def _views(start: Model, scheme: _core.Scheme) -> list[View]:
    views = []
    for v, view in enumerate(scheme.views):
        twins = [w for w, other in enumerate(scheme.views) if other.view_model == view.view_model and w != v]
        mean = mean_in_box(start, view.name, (-0.5, -0.5, 1, 1))
        gaps = np.linalg.norm(mean[scheme.mirror] * (-1, 1) - mean, axis=1)[start.landmarks(view.name)]
        opposite = twins[0] if twins else v if gaps.max() < 0.15 else -1
        views.append(View(view.name, start.kinds[view.kind], view.view_model, view.mirrored, opposite))
    return views


def _mirror(data: Dataset, old: list[int]) -> list[int] | None:
    """None if the new landmarks' opposites are not known, so that they must not be mirrored."""
    known, new = len(old), data.names[len(old) :]
    if not new:
        return old
    if data.mirror is not None and min(data.mirror[known:]) >= known:
        return old + data.mirror[known:]
    pairs = named_pairs(Dataset(new), unsided_too=True)
    return pairs and old + [known + k for k in pairs]


def _landmarks(old: list[int], instances: list[Instance], known: int) -> list[int]:
    counts = np.sum([np.isfinite(s.points[known:, 0]) for s in instances], axis=0)
    return old + (known + np.flatnonzero(counts >= _FEWEST_LABELS)).tolist()


def _plan(data: Dataset, start: Model, scheme: _core.Scheme, seed: int) -> Plan:
    views, flawed, mirror = _views(start, scheme), flawed_items(data), _mirror(data, scheme.mirror)
    if mirror is None:
        raise DatasetError(
            f"say which of the new landmarks {', '.join(data.names[len(start.names) :])} mirror each other "
            "(--mirror, mirror=), or name them with left and right"
        )
    instances = [
        instance
        for item in data
        if item not in flawed
        for instance in instances_of(item, start.views.index(str(item.view)), views, mirror)
        if is_usable(instance.points[scheme.landmarks[views[instance.view].view_model]])
    ]
    by_photo = defaultdict(list)
    for instance in instances:
        by_photo[instance.item.photo].append(0)
    kinds, skeleton = list(dict.fromkeys(start.kinds + data.kinds)), list(start.skeleton)
    skeleton += [edge for edge in data.skeleton if max(edge) >= len(start.names)]
    held_out = hold_out(data, by_photo, seed, _HELD_OUT_SHARE)
    plan = Plan(kinds, mirror, skeleton, views, [], instances, held_out, 0, list(flawed.values()))
    plan.landmarks = [
        np.array(_landmarks(old, plan.of_view_model(v), len(start.names))) for v, old in enumerate(scheme.landmarks)
    ]
    return plan


def _part(data: Dataset, plan: Plan, *, held: bool) -> Dataset:
    photos = [photo for photo in data.photos if (photo in plan.held_out) == held]
    return replace(data, items=[item for item in data if (item.photo in plan.held_out) == held], photos=photos)


def _is_far_off(start: Model, training: Dataset) -> bool:
    """Whether it misses some landmark as a rule, so that the labels must mean another place by it."""
    errors = np.transpose([outcome.errors for outcome in evaluate(start, training).outcomes])
    return any(np.nanmedian(own) > _FAR_OFF for own in errors if np.isfinite(own).sum() >= _FEWEST_MISSES)


def _changes(data: Dataset, plan: Plan, start: Model) -> dict[Role, Change]:
    training, changes = _part(data, plan, held=False), dict[Role, Change]()
    if not any(training.outlines().values()):
        raise DatasetError("the labels have no object to learn from")
    if plan.kinds != start.kinds:
        changes = dict.fromkeys((Role.proposer, Role.verifier), Change.new_outputs)
    elif not data or (detection_figures(start, training)["recall"] or 0) < _FOUND_ENOUGH:
        changes = dict.fromkeys((Role.proposer, Role.verifier), Change.firm)
    if all(instance.item.photo in plan.held_out for instance in plan.instances):
        return changes
    moved = data.names != start.names or _is_far_off(start, training)
    small = moved or any(math.hypot(*s.item.box[2:]) < _core.SMALL_DIAGONAL for s in plan.instances)
    roles = Role.coarse, *([Role.small] if small else []), Role.fine, Role.close
    return changes | dict.fromkeys(roles, Change.new_outputs if moved else Change.slight)


def _rehearse(data: Dataset, unlabelled: dict[Photo, list[Outline]], plan: Plan, start: Model) -> None:
    """The objects that only the model has found join the training photos, so that it does not unlearn them."""
    for photo in (photo for photo in data.photos if photo not in plan.held_out):
        photo.other_boxes += unlabelled[photo]
        photo.ignored = [box for box in photo.ignored if all(box != own.box for own in unlabelled[photo])]
    if sum(own.kind in start.kinds for group in data.outlines().values() for own in group) < _FEWEST_PHOTOS:
        raise DatasetError(
            f"the labels are all of new kinds, and the photos hardly show the model's own ({', '.join(start.kinds)}), "
            "which it would unlearn. Add photos that show those, or give the labels the names of the model's kinds."
        )


def _figures(model: Model, held: Dataset, detector: bool) -> dict[str, float]:
    error = evaluate(model, held).mean if held else None
    ap = detection_figures(model, held)["ap"] if detector else None
    return {name: value for name, value in (("error", error), ("ap", ap)) if value is not None}


def _verdict(before: dict[str, float], after: dict[str, float], photos: int) -> str:
    words = {"error": "error {:.2f} px before, {:.2f} after", "ap": "AP {:.3f} before, {:.3f} after"}
    figures = "; ".join(words[name].format(before[name], after[name]) for name in before if name in after)
    return f"On {photos} held-out photos: {figures or 'nothing could be measured'}."


def adapt(given: Dataset, start: Model, effort: float, run: Run) -> Model:
    if len(given.photos) < _FEWEST_PHOTOS:
        raise DatasetError(f"adapting needs at least {_FEWEST_PHOTOS} photos, and has {len(given.photos)}")
    (data, unlabelled), scheme = relabel(given, start), _core.Scheme(start._core)
    plan = _plan(data, start, scheme, run.seed)
    new = data.names[len(start.names) :]
    placed = {name for own in plan.landmarks for k in own for name in (data.names[k], data.names[plan.mirror[k]])}
    if lost := [name for name in new if name not in placed]:
        raise DatasetError(f"the new landmark {lost[0]!r} needs {_FEWEST_LABELS} labels in one view at least")
    scheme.kinds, scheme.names, scheme.mirror, scheme.skeleton = plan.kinds, data.names, plan.mirror, plan.skeleton
    scheme.landmarks = [own.tolist() for own in plan.landmarks]
    changes = _changes(data, plan, start)
    designs, detector = networks.for_adapting(start, changes, len(data.photos), effort), Role.proposer in changes
    trained, tested = (sum(map(len, _part(data, plan, held=side).outlines().values())) for side in (False, True))
    _rehearse(data, unlabelled, plan, start)
    with run.trainer(scheme) as trainer:
        trainer.start_from(start._core, True)
        loaded = corpus.load(trainer, data, plan, run.progress)
        trainer.learn_shapes()
        networks.train_all(trainer, designs, loaded, plan, run)
        core = trainer.model()

    held = _part(data, plan, held=True)
    # Only the user's own labels are scored, and the two models on the same ones.
    shared = held.renamed_to([name for name in given.names if name in start.names])
    shared = replace(shared, items=[item for item in shared if item.labelled.any()])
    before, after = _figures(start, shared, detector), _figures(Model(core), shared, detector)
    run.progress.say(_verdict(before, after, len(held.photos)))
    if new:
        fresh = held.renamed_to(new)
        if any(item.labelled.any() for item in fresh):
            after["new_error"] = evaluate(Model(core), fresh).mean
            run.progress.say(f"The new landmarks are {after['new_error']:.2f} px off.")
        run.progress.say('With new landmarks, the model has only the methods "robust" and "fast".')
    elif not (after.get("error", 0) < before.get("error", 0) or after.get("ap", 0) > before.get("ap", 0)):
        run.progress.say("Nothing was gained on them. Label more photos, or keep the model that you started from.")
    return Model(core, Summary(trained, tested, after.get("error", math.nan), plan.suspects, before, after))
