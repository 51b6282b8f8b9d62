"""The order of training."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carshape import _core
from carshape._arguments import Numbers, PathLike, floats, natural
from carshape._core import Role
from carshape.datasets import Dataset
from carshape.datasets.boxes import box_fault
from carshape.errors import DatasetError
from carshape.model import METHODS, Model, options_for
from carshape.scoring import FAILURE, standard_errors
from carshape.training import appearance, calibration, corpus, networks, solids
from carshape.training.adaptation import adapt
from carshape.training.mirror import named_pairs, stated_pairs
from carshape.training.plan import Plan, make_plan
from carshape.training.progress import Progress
from carshape.training.relabel import continues
from carshape.training.run import Run
from carshape.training.summary import Summary, Suspect

_LABEL_NOISE = 4  # px of the photo: a miss within it says nothing against a label, however small the object


def _scheme(data: Dataset, plan: Plan, fine_window: tuple[int, int]) -> _core.Scheme:
    views = [_core.View(view.name, view.view_model, view.mirrored, plan.kinds.index(view.kind)) for view in plan.views]
    landmarks, midpoints = (
        [own.tolist() for own in plan.landmarks],
        list(map(plan.midpoints, range(len(plan.landmarks)))),
    )
    return _core.Scheme(
        plan.kinds, data.names, plan.mirror, plan.skeleton, views, landmarks, midpoints, plan.roll, fine_window
    )


def _misfits(trainer: _core.Trainer, loaded: corpus.Corpus) -> list[Suspect]:
    """The training objects that the model, having seen them, still puts far from their labels."""
    model, errors = trainer.model(), []
    for index, instance in enumerate(loaded.examples):
        example = trainer.example(index)
        image, box = example.image, example.box
        points = _core.Alignment(model, image, box, options_for(image, box, instance.view, "robust")).points
        shown = np.array(example.labels) == max(example.labels)
        errors.append(standard_errors(points, example.points, box)[shown].mean())
    limit = max(FAILURE, 3.5 * np.median(errors))
    return [
        Suspect(instance.item, f"the model puts its landmarks {error:.0f} px from their labels")
        for error, instance in sorted(zip(errors, loaded.examples, strict=True), key=lambda pair: -pair[0])
        if error > max(limit, _LABEL_NOISE * _core.STANDARD_DIAGONAL / math.hypot(*instance.item.box[2:]))
    ]


def _calibrate(
    trainer: _core.Trainer,
    loaded: corpus.Corpus,
    names: list[str],
    upright: bool,
    length: float,
    seed: int,
    progress: Progress,
) -> tuple[float, float]:
    """Returns the held-out error, and that of doing nothing."""
    large, small = calibration.held_out_by_size(trainer, loaded, "small" in names)
    most = max(2 * len(large), 2000 * min(1, length) ** 0.5)
    calibration.choose_sharpness(trainer, large, int(most / 3) + 2)
    for name in progress.track(names, "Calibrating"):
        trials = int(most * (1 if name in ("robust", "fast", "small") else 0.1)) + 2
        calibration.calibrate(trainer, loaded, name, small if name == "small" else large, trials, upright, seed)
    calibration.calibrate_detection(trainer, loaded)
    return calibration.mean_error(trainer, large, int(most / 2))


def _learn(
    data: Dataset, start: Model | None, effort: float, papers: bool, size: list[float] | None, run: Run
) -> Model:
    plan, log = make_plan(data, run.seed), run.progress
    if named_pairs(data) is None:
        mirrored = any(view.opposite >= 0 for view in plan.views)
        log.say(
            "The shapes show the mirror pairs." if mirrored else "No mirror pairs are known, so nothing is mirrored."
        )
    if not any(instance.item.photo in plan.held_out for instance in plan.instances):
        raise DatasetError("there are too few photos of each view to hold any out; label more, or use fewer views")
    designs, length = networks.designs(data, plan, effort), networks.length_for(len(data), effort)
    with run.trainer(_scheme(data, plan, designs[Role.fine].window)) as trainer:
        if start:
            trainer.start_from(start._core, False)
            designs = networks.with_head_start(designs, start)
        loaded = corpus.load(trainer, data, plan, log)
        trainer.learn_shapes()
        networks.train_all(trainer, designs, loaded, plan, run)
        if Role.small in designs:  # then the labels are of mixed sharpness
            trainer.favour_sharpest()
            networks.train_all(trainer, networks.for_sharpening(designs), loaded, plan, run)
        shapes = solids.learn(data, plan, size, run.seed, run.threads, log)
        for solid in shapes.values():
            trainer.set_solid(solid)
        if papers:
            appearance.learn(trainer, plan, loaded, length, run.seed, run.threads, log)
        names = [*METHODS, "votes", "both"] if papers else ["robust", "fast"]
        names += ["small"] if Role.small in designs else []
        error, idle_error = _calibrate(trainer, loaded, names, plan.roll == 0, length, run.seed, log)
        for kind, solid in shapes.items():
            own = [n for n, instance in enumerate(loaded.held_out) if instance.item.kind == kind]
            solid.confidence = _core.calibrate_pose(trainer.model(), solid, trainer, own, 4 * len(own))
            trainer.set_solid(solid)
        suspects = list({s.item: s for s in _misfits(trainer, loaded) + plan.suspects}.values())
        model = trainer.model()

    held_out = len({instance.item for instance in loaded.held_out})
    log.say(f"Held-out error: {error:.2f} px at a box diagonal of 282, on {held_out} objects.")
    if error >= idle_error:
        raise DatasetError(
            f"training failed: the model's held-out error, {error:.1f} px, is no better than the {idle_error:.1f} px "
            "of the mean shape in the box. Check the labels with `carshape info`, give them views, or raise the effort."
        )
    return Model(model, Summary(len({instance.item for instance in loaded.examples}), held_out, error, suspects))


def _check(data: Dataset, log: Progress) -> None:
    for note in data.notes:
        log.say(note)
    if len(data.kinds) > _core.MAX_KINDS:
        raise DatasetError(f"{len(data.kinds)} kinds are more than the limit of {_core.MAX_KINDS}")
    data.check_images()
    if fault := box_fault(data):
        raise DatasetError(fault)


def train(
    data: Dataset,
    *,
    start: Model | None = None,
    seed: int = 0,
    effort: float = 1,
    threads: int | None = None,
    progress: bool = True,
    papers: bool = True,
    checkpoints: PathLike | None = None,
    size: Numbers | None = None,
    mirror: Iterable[Sequence[str | int]] | None = None,
) -> Model:
    """Learns a model, with its detector and every method, from labelled photos.

    With `start`, that model is adapted to the labels; if they are of another object, it gives that a head start.
    `effort` scales the training time. The same data and seed give the same model on any number of threads.
    With `progress`, that and the held-out error go to standard error; `model.summary` has the figures either way.
    Without `papers`, the model has only the methods "robust" and "fast", and is ready sooner.
    `checkpoints` is a folder in which the work so far is kept, and from which the same call resumes.
    `size` is the usual length, width and height of the objects in metres, for poses in metres without 3D labels.
    `mirror` lists the pairs of landmarks, by name or index, that are each other's mirror images.
    """
    if not isinstance(data, Dataset):
        raise TypeError(f"data must be a Dataset, from read_dataset or Dataset.from_arrays, not {type(data).__name__}")
    if not isinstance(start, Model | None):
        raise TypeError(f"start must be a Model, from load or train, not {type(start).__name__}")
    if not 0 < effort <= 1000:
        raise ValueError("effort must be above 0 and at most 1000")
    metres = None if size is None else floats("size", size, 3).tolist()
    if metres and not 1e-4 < min(metres) <= max(metres) < 1e4:
        raise ValueError("size must be a length, a width and a height in metres")
    run = Run(
        natural("seed", seed, 2**63),
        natural("threads", threads or 0),
        Progress(progress),
        None if checkpoints is None else Path(checkpoints),
        hashlib.sha256(start._core.to_bytes()).hexdigest() if start else "",
    )
    data = data.without_absent_backgrounds()
    if mirror is not None:
        data = replace(data, mirror=stated_pairs(data.names, mirror))
    _check(data, run.progress)
    if start and continues(data, start):
        if metres:
            raise ValueError("an adapted model keeps its 3D shape, so it takes no size")
        return adapt(data, start, effort, run)
    return _learn(data, start, effort, papers, metres, run)
