"""Trying the model on held-out objects and scenes, so that its chances and covariances mean what they say."""

import math
from collections.abc import Iterator

import numpy as np

from carshape import _core
from carshape._arguments import Box, Image
from carshape.model import options_for
from carshape.scoring import match_detections, standard_errors
from carshape.training.corpus import Corpus

_SHARP_VARIANCES = (0, 1, 2, 3, 4, 5, 6, 7, 8)
_PRICE_OF_SPEED = 0.02  # of the error
_BOXES_A_SCENE = 6


def held_out_by_size(trainer: _core.Trainer, corpus: Corpus, has_small: bool) -> tuple[list[int], list[int]]:
    """The held-out objects for the fine network, which are the sharper of the large ones, and for the small one."""
    examples = [trainer.held_out(n) for n in range(len(corpus.held_out))]
    small = {n for n, own in enumerate(examples) if has_small and math.hypot(*own.box[2:]) < _core.SMALL_DIAGONAL}
    large = [n for n in range(len(examples)) if n not in small] or sorted(small)
    least = 0.3 * np.median([examples[n].sharpness for n in large])
    return [n for n in large if examples[n].sharpness >= least], sorted(small) or large


def _backgrounds(corpus: Corpus, wanted: int, random: np.random.Generator) -> Iterator[tuple[Image, Box]]:
    scenes = list(corpus.held_out_scenes.items())
    for n in range(0, wanted, _BOXES_A_SCENE + 1):
        yield random.integers(0, 2 ** (n % 3 * 4), (200, 300), np.uint8, endpoint=False), (25, 35, 250, 130)
        photo, objects = scenes[random.integers(len(scenes))]
        image, taken = photo.read(), [own.box for own in objects] + photo.ignored
        for _ in range(_BOXES_A_SCENE):
            size = np.maximum(image.shape[1::-1] * random.uniform(0.2, 0.7, 2), 1)
            box = (*(random.uniform(size=2) * (image.shape[1::-1] - size)).tolist(), *size.tolist())
            if all(_core.overlap(box, other) < 0.15 for other in taken):
                yield image, box


def _align(
    model: _core.Model, image: Image, box: Box, view: int, method: str, observer: str | None = None
) -> _core.Alignment:
    return _core.Alignment(model, image, box, options_for(image, box, view, method, observer))


def mean_error(trainer: _core.Trainer, examples: list[int], trials: int) -> tuple[float, float]:
    """On held-out objects from rough boxes: the model's, and that of the mean shape in the box."""
    model, errors = trainer.model(), []
    for n in range(trials):
        trial = trainer.trial(examples[n % len(examples)], n // len(examples), False)
        found = _align(model, trial.image, trial.rough_box, trial.view, "robust").points
        guessed, labelled = model.mean_in_box(trial.view, trial.rough_box), np.array(trial.labels) > 0
        errors.append(
            [standard_errors(points, trial.points, trial.box)[labelled].mean() for points in (found, guessed)]
        )
    error, idle = np.mean(errors, axis=0).tolist()
    return error, idle


def choose_sharpness(trainer: _core.Trainer, examples: list[int], trials: int) -> None:
    """Spares the close network for as many of the sharpest landmarks as the price allows."""
    errors = []
    for variance in _SHARP_VARIANCES:
        trainer.set_sharp_variance(variance)
        errors.append(mean_error(trainer, examples, trials)[0])
        if errors[-1] > (1 + _PRICE_OF_SPEED) * errors[0]:
            trainer.set_sharp_variance(_SHARP_VARIANCES[len(errors) - 2])
            return


def calibrate(
    trainer: _core.Trainer, corpus: Corpus, name: str, examples: list[int], trials: int, upright: bool, seed: int
) -> None:
    """`name` is that of a method, of an observer, or of the small network."""
    method = name if name in _core.Method.__members__ else "robust"
    observer = name if name != method and name in _core.Observer.__members__ else None
    model, calibrator, random = trainer.model(), _core.Calibrator(), np.random.default_rng(seed)
    for n in range(trials):
        copy, example = divmod(n, len(examples))
        trial = trainer.trial(examples[example], copy, (copy + example) % 2 == 1)
        image, (x, y, width, height) = trial.image, trial.rough_box
        found = _align(model, image, trial.rough_box, trial.view, method, observer)
        calibrator.add_object(found, trial.box, trial.points, trial.labels)
        if upright and n % 4 == 0:
            upturned = x, len(image) - 1 - y - height, width, height
            calibrator.add_background(_align(model, image[::-1], upturned, trial.view, method, observer))
    for image, box in _backgrounds(corpus, min(trials // 2, 600), random):
        if name == "small":
            shrink = min(1, 0.7 * _core.SMALL_DIAGONAL / math.hypot(*box[2:]))
            box = box[0], box[1], shrink * box[2], shrink * box[3]
        calibrator.add_background(_align(model, image, box, int(random.integers(len(model.views()))), method, observer))
    trainer.set_calibration(name, calibrator.result(trials / len(examples)))


def calibrate_detection(trainer: _core.Trainer, corpus: Corpus) -> None:
    model, features, right = trainer.model(), [], []
    for photo, objects in corpus.held_out_scenes.items():
        image = photo.read()
        found, least = _core.detection_features(model, image), model.default_min_size(photo.size())
        outcomes, _ = match_detections([box for box, _ in found], objects, photo.ignored, least, photo.size())
        for (_, own), outcome in zip(found, outcomes, strict=True):
            if outcome is not None:
                features.append(own)
                right.append(float(outcome >= 0))
    trainer.set_detection_weights(_core.calibrate_detection(features, right))
