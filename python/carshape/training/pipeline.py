"""The order of training."""

import numpy as np
from rich.console import Console
from rich.progress import Progress

from carshape import _core
from carshape._arguments import natural
from carshape._core import Role
from carshape.datasets import Dataset
from carshape.errors import DatasetError
from carshape.evaluation import FAILURE, standard_errors
from carshape.model import METHODS, Model, options_for
from carshape.training import appearance, calibration, corpus, networks
from carshape.training.plan import Plan, make_plan
from carshape.training.summary import Summary, Suspect

_FULL_LENGTH_OBJECTS = 2800  # with so many, the networks take the steps that their designs name


def _learn_networks(
    shop: _core.Workshop,
    designs: dict[Role, networks.Design],
    loaded: corpus.Corpus,
    length: float,
    threads: int,
    progress: Progress,
) -> None:
    learners: dict[Role | None, _core.Learner] = {}
    for role, design in designs.items():
        parent = learners.get(design.parent)
        learners[role] = networks.train_network(shop, role, design, length, threads, progress, parent)
        if role == Role.scout:
            for first in range(0, loaded.scenes, 16):
                shop.mine_decoys(first, first + 16)


def _learn_appearance(
    shop: _core.Workshop, plan: Plan, loaded: corpus.Corpus, length: float, seed: int, threads: int, progress: Progress
) -> None:
    order = np.random.default_rng(seed).permutation(len(loaded.examples)).tolist()
    for pattern, landmarks in enumerate(progress.track(plan.landmarks, description="Forests and edges")):
        examples = [e for e in order if plan.views[loaded.examples[e].view].pattern == pattern]
        appearance.grow_voters(shop, pattern, len(landmarks), length)
        appearance.grow_classifier(shop, pattern, examples, len(landmarks), seed, threads)
        appearance.learn_edges(shop, plan, pattern, examples)


def _misfits(shop: _core.Workshop, model: _core.Model, loaded: corpus.Corpus) -> list[Suspect]:
    """The training objects that the model, having seen them, still puts far from their labels."""
    errors = []
    for example, sample in enumerate(loaded.examples):
        image, box, truth = shop.example(example)
        points = _core.alignment_clues(model, image, box, options_for(image, box, sample.view, "robust"))[0]
        errors.append(standard_errors(points, truth, box)[np.array(shop.labels(example)) > 0].mean())
    limit = max(FAILURE, 3.5 * np.median(errors))
    return [
        Suspect(sample.item, f"the model puts its landmarks {error:.0f} px from their labels")
        for error, sample in sorted(zip(errors, loaded.examples, strict=True), key=lambda pair: -pair[0])
        if error > limit
    ]


def _calibrate(shop: _core.Workshop, loaded: corpus.Corpus, length: float, seed: int, progress: Progress) -> float:
    most = max(2 * loaded.held_out, 2000 * min(1, length) ** 0.5)
    calibration.choose_sharpness(shop, loaded, int(most / 3) + 2)
    draft, errors = shop.model(), {}
    for method in progress.track(METHODS, description="Calibrating"):
        trials = most * (1 if method in ("robust", "fast") else 0.1)
        errors[method] = calibration.calibrate_method(shop, draft, loaded, method, int(trials) + 2, seed)
    shop.calibrate_detection(calibration.DETECTION_PRIOR.tolist())
    calibration.calibrate_detection(shop, shop.model(), loaded)
    return errors["robust"]


def train(
    data: Dataset, *, seed: int = 0, effort: float = 1, threads: int | None = None, progress: bool = True
) -> Model:
    """Learns a model, with its detector and every method, from labelled photos.

    `effort` scales the training time. The same data and seed give the same model on any number of threads.
    With `progress`, bars and the held-out error go to standard error; `model.summary` has the figures either way.
    """
    if not isinstance(data, Dataset):
        raise TypeError(f"data must be a Dataset, from read_dataset or Dataset.from_arrays, not {type(data).__name__}")
    if not 0 < effort <= 1000:
        raise ValueError("effort must be above 0 and at most 1000")
    seed, threads = natural("seed", seed, 2**63), natural("threads", threads or 0)
    data.check_images()
    plan = make_plan(data, seed)
    if not any(sample.item.photo in plan.held_out for sample in plan.samples):
        raise DatasetError("there are too few photos of each view to hold any out; label more, or use fewer views")
    views = [(view.name, view.pattern, view.mirrored) for view in plan.views]
    shop = _core.Workshop(data.names, plan.mirror, plan.skeleton, views, plan.roll, seed, threads)
    length = effort * (len(data) / _FULL_LENGTH_OBJECTS) ** 0.7
    designs, console = networks.designs(plan), Console(stderr=True, quiet=not progress)

    with Progress(console=console, disable=not progress) as bars:
        loaded = corpus.load(shop, data, plan, bars)
        for pattern, landmarks in enumerate(plan.landmarks):
            shop.add_pattern(landmarks.tolist(), plan.middles(pattern), designs[Role.fine].window)
        shop.borrow_examples()
        _learn_networks(shop, designs, loaded, length, threads, bars)
        _learn_appearance(shop, plan, loaded, length, seed, threads, bars)
        error = _calibrate(shop, loaded, length, seed, bars)

    model = shop.model()
    suspects = list({s.item: s for s in _misfits(shop, model, loaded) + plan.suspects}.values())
    held_out = len({sample.item for sample in plan.samples if sample.item.photo in plan.held_out})
    summary = Summary(len({sample.item for sample in loaded.examples}), held_out, error, suspects)
    console.print(f"Held-out error: {error:.2f} px at a box diagonal of 282, on {held_out} objects.", highlight=False)
    return Model(model, summary)
