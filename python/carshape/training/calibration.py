"""Turning a search's clues into chances and covariances that mean what they say, on held-out objects."""

from collections.abc import Iterator

import numpy as np

from carshape import _core
from carshape._arguments import Box, Floats, Image
from carshape.evaluation import FAILURE, standard_errors
from carshape.model import options_for
from carshape.training.corpus import Corpus

# Where the held-out objects are few, the weights stay near these. The order is that of Clue in model/data.hpp.
_POINT_PRIOR = np.array([3.0, 0.5, 0.4, -1, -0.7, 0.5, 0, 0, 0])
_OBJECT_PRIOR = np.array([4.0, 1.5, 0, 0, -2, 0, 0, 0, 0])
DETECTION_PRIOR = np.array([1.5, 0.5, 0, 0, -1, 0, 0, 0, 0, 0.4, 0.5])
_SHARP_VARIANCES = (0, 1, 2, 3, 4, 5, 6, 7, 8)
_PRICE_OF_SPEED = 0.02  # of the error
_NINETY_PERCENT = 4.605  # of the chi-squared distribution with two degrees of freedom


def logistic(clues: Floats, truth: Floats, prior: Floats, stiffness: float) -> list[float]:
    """Ridge logistic regression towards `prior`, by damped Newton steps."""
    clues, weights = np.reshape(clues, (-1, len(prior))), prior * 0
    ridge = np.diag(np.r_[0.05, np.full(len(prior) - 1, stiffness)])
    for _ in range(50):
        chance = 0.5 + 0.5 * np.tanh(np.einsum("nc,c->n", clues, weights) / 2)
        # einsum, unlike BLAS, adds in the same order on any number of threads.
        curvature = np.einsum("n,na,nb->ab", chance * (1 - chance), clues, clues) + ridge
        step = np.linalg.solve(curvature, np.einsum("n,nc->c", truth - chance, clues) - ridge @ (weights - prior))
        weights = weights + step / max(1, np.abs(step).max())
    return list(weights.tolist())


def _backgrounds(corpus: Corpus, wanted: int, random: np.random.Generator) -> Iterator[tuple[Image, Box]]:
    for n in range(wanted):
        if n % 8 == 0 or not corpus.held_out_scenes:
            yield random.integers(0, 2 ** (n // 8 % 3 * 4), (200, 300), np.uint8, endpoint=False), (25, 35, 250, 130)
            continue
        image, boxes = corpus.held_out_scenes[random.integers(len(corpus.held_out_scenes))]
        for _ in range(10):
            size = np.maximum(image.shape[1::-1] * random.uniform(0.25, 0.8, 2), 1)
            box = (*(random.uniform(size=2) * (image.shape[1::-1] - size)).tolist(), *size.tolist())
            if all(_core.overlap(box, other) < 0.15 for other in boxes):
                yield image, box
                break


def choose_sharpness(shop: _core.Workshop, corpus: Corpus, trials: int) -> None:
    """Spares the close look for as many of the sharpest landmarks as the price allows, on held-out objects."""
    errors = np.zeros(len(_SHARP_VARIANCES))
    for i, variance in enumerate(_SHARP_VARIANCES):
        shop.set_sharp_variance(variance)
        model = shop.model()
        for n in range(trials):
            image, box, rough, truth, flags, view = shop.trial(n % corpus.held_out, n // corpus.held_out, False)
            points = _core.alignment_clues(model, image, rough, options_for(image, rough, view, "robust"))[0]
            errors[i] += standard_errors(points, truth, box)[np.array(flags) > 0].mean()
        if errors[i] > (1 + _PRICE_OF_SPEED) * errors[0]:
            shop.set_sharp_variance(_SHARP_VARIANCES[i - 1])
            return


def calibrate_method(
    shop: _core.Workshop, model: _core.Model, corpus: Corpus, method: str, trials: int, seed: int
) -> float:
    """Returns the mean error on the held-out objects as they are."""
    random = np.random.default_rng(seed)
    point_clues, right, squared_misses, objects, errors = [], [], [], [], []
    for n in range(trials):
        copy, example = divmod(n, corpus.held_out)
        hard = (copy + example) % 2 == 1
        image, box, rough, truth, flags, view = shop.trial(example, copy, hard)
        points, covariance, clues, whole = _core.alignment_clues(
            model, image, rough, options_for(image, rough, view, method)
        )
        labels, miss = np.array(flags), points - truth
        error = standard_errors(points, truth, box)
        point_clues.append(np.array(clues)[labels > 0])
        right.append(((labels == 2) & (error <= FAILURE))[labels > 0])
        squared_misses.append(np.einsum("ka,kab,kb->k", miss, np.linalg.inv(covariance), miss)[labels > 0])
        objects.append(whole)
        if not hard:
            errors.append(error[labels > 0].mean())
    for image, box in _backgrounds(corpus, trials // 2, random):
        options = options_for(image, box, int(random.integers(len(model.views()))), method)
        objects.append(_core.alignment_clues(model, image, box, options)[3])
    shop.calibrate(
        _core.Method[method],
        logistic(np.concatenate(point_clues), np.concatenate(right), _POINT_PRIOR, max(1, trials / corpus.held_out)),
        logistic(np.array(objects), (np.arange(len(objects)) < trials).astype(float), _OBJECT_PRIOR, 1),
        float(np.clip(np.quantile(np.concatenate(squared_misses), 0.9) / _NINETY_PERCENT, 1e-2, 1e4)),
    )
    return float(np.mean(errors))


def calibrate_detection(shop: _core.Workshop, model: _core.Model, corpus: Corpus) -> None:
    clues, right = [], []
    for image, boxes in corpus.held_out_scenes:
        for flip in (False, True):
            for (x, y, width, height), found in _core.detection_clues(model, image[:, ::-1] if flip else image):
                box = (image.shape[1] - 1 - x - width if flip else x, y, width, height)
                best = max((_core.overlap(box, other) for other in boxes), default=0)
                if not 0.3 < best < 0.5:
                    clues.append(found)
                    right.append(best >= 0.5)
    shop.calibrate_detection(logistic(np.array(clues), np.array(right, float), DETECTION_PRIOR, 10))
