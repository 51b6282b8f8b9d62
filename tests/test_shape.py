import pickle

import numpy as np
import pytest

import carshape
import oracles
from carshape import shape, synthetic

METHODS = ["ransac", "gaussian", "bpsi", "em", "btsm", "asm"]


def draw_shapes(count, seed):
    """Fourteen points with three true modes, in any pose."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    mean, modes = fixed.uniform(-100, 100, (14, 2)), fixed.normal(0, 5, (3, 14, 2))
    flat = (
        mean + np.einsum("nm,mkc->nkc", random.normal(size=(count, 3)), modes) + random.normal(0, 0.5, (count, 14, 2))
    ) @ [1, 1j]
    posed = flat * random.uniform(0.8, 1.2, (count, 1)) * np.exp(1j * random.uniform(-3, 3, (count, 1))) + 300
    return np.stack([posed.real, posed.imag], axis=-1)


def spoil(shapes, wrong, random, noise=1.5):
    seen, bad = shapes + random.normal(0, noise, shapes.shape), np.zeros(shapes.shape[:2], bool)
    for points, flags in zip(seen, bad, strict=True):
        chosen, angles = random.choice(len(points), wrong, replace=False), random.uniform(0, 7, wrong)
        points[chosen] += random.uniform(20, 60, (wrong, 1)) * np.c_[np.cos(angles), np.sin(angles)]
        flags[chosen] = True
    return seen, bad


def mean_error(points, truth):
    return np.linalg.norm(points - truth, axis=-1).mean()


@pytest.fixture(scope="module")
def learnt():
    return shape.learn(draw_shapes(400, 1))


def test_equation_13():
    assert shape.subsets_needed(5, 0.4, 0.99) == 57
    assert shape.subsets_needed(3, 0) == 1


def test_learning_finds_the_modes_despite_gaps_and_bad_shapes(learnt):
    shapes, random = draw_shapes(400, 1), np.random.default_rng(2)
    shapes[random.uniform(size=shapes.shape[:2]) < 0.25] = np.nan
    shapes[:12] = random.permuted(shapes[:12], axis=1)
    gappy = shape.learn(shapes, explained=0.95)
    assert len(learnt.modes) == 3
    np.testing.assert_allclose(gappy.variances[:3], learnt.variances, rtol=0.2)


def test_a_landmark_that_is_seldom_labelled_does_not_inflate_the_noise():
    whole = draw_shapes(400, 1)[:, :8]
    gapped = whole.copy()
    gapped[np.random.default_rng(0).random(400) < 0.7, :2] = np.nan
    assert shape.learn(gapped, explained=0.97).noise < 2 * shape.learn(whole, explained=0.97).noise


def test_the_closed_form_matches_the_oracle(learnt):
    for points in spoil(draw_shapes(5, 3), 0, np.random.default_rng(0))[0]:
        points[[2, 7, 8]] = np.nan
        np.testing.assert_allclose(
            learnt.fit(points, noise=1.5, method="gaussian").points,
            oracles.shape_posterior(learnt, points, 1.5),
            atol=0.05,
        )


def test_the_fixed_point_of_algorithm_1_is_the_closed_form(learnt):
    points = spoil(draw_shapes(1, 4), 0, np.random.default_rng(0))[0][0]
    points[5:9] = np.nan
    em = learnt.fit(points, noise=1.5, method="em", em_steps=5000, fixed_noise=True)
    closed = learnt.fit(points, noise=1.5, method="gaussian")
    np.testing.assert_allclose(em.coefficients, closed.coefficients, atol=0.05)
    np.testing.assert_allclose(em.points[5:9], closed.points[5:9], atol=0.05)


def test_outliers_are_named_and_overruled(learnt):
    truth = draw_shapes(100, 5)
    seen, bad = spoil(truth, 4, np.random.default_rng(0))
    fits = learnt.fit_many(seen, noise=1.5)
    assert mean_error(fits.points, truth) < 1.6
    assert np.mean(fits.inliers == ~bad) > 0.99
    assert mean_error(learnt.fit_many(seen, method="bpsi").points, truth) < mean_error(
        learnt.fit_many(seen, method="btsm").points, truth
    )


def test_covariances_cover_the_truth(learnt):
    truth = draw_shapes(300, 6)
    seen = spoil(truth, 0, np.random.default_rng(0))[0]
    seen[:, :5] = np.nan
    fits = learnt.fit_many(seen, noise=1.5)
    miss = fits.points - truth
    assert np.mean(np.einsum("nka,nkab,nkb->nk", miss, np.linalg.inv(fits.covariance), miss) < 4.605) == pytest.approx(
        0.9, abs=0.04
    )


def test_the_right_candidate_is_picked_and_confidence_counts(learnt):
    truth, random = draw_shapes(1, 7)[0], np.random.default_rng(0)
    candidates = truth[:, None] + random.uniform(15, 50, (14, 3, 2)) * random.choice([-1, 1], (14, 3, 2))
    right = random.integers(3, size=14)
    candidates[np.arange(14), right] = truth
    assert learnt.fit(candidates, subsets=300).support.argmax(axis=1).tolist() == right.tolist()
    seen, bad = spoil(truth[None], 8, random)
    assert mean_error(learnt.fit(seen[0], np.where(bad[0], 0.1, 0.9)).points, truth) < 3


def test_fits_follow_the_units_and_batches_equal_loops(learnt):
    seen = spoil(draw_shapes(6, 8), 3, np.random.default_rng(0))[0]
    single = np.array([learnt.fit(points).points for points in seen])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(learnt)).fit_many(seen, threads=2).points, single)
    np.testing.assert_allclose(learnt.fit_many(seen / 1000).points * 1000, single, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_points_give_an_error_or_finite_numbers(learnt, method):
    nothing = np.full((14, 2), np.nan)
    for points in nothing, np.r_[[[1, 2]], nothing[1:]], np.ones((14, 2)):
        with pytest.raises(ValueError, match="two distinct"):
            learnt.fit(points, method=method)
    for points in np.r_[[[1, 2], [50, 9]], nothing[2:]], np.outer(np.arange(14), (9, 3)):
        fit = learnt.fit(points, method=method)
        assert np.isfinite(fit.points).all() and np.isfinite(fit.covariance).all()
    with pytest.raises(ValueError, match="finite"):
        learnt.fit(np.full((14, 2), np.inf), method=method)


def test_with_a_start_and_no_points_the_prior_comes_back_wide(learnt):
    fit = learnt.fit(np.full((14, 2), np.nan), start=learnt.mean + 50)
    np.testing.assert_allclose(fit.points, learnt.mean + 50, atol=1e-6)
    assert (fit.covariance[:, 0, 0] > 1000).all() and not fit.inliers.any()


@pytest.mark.parametrize("view", ["half_front_left", "half_back_right", "front"])
def test_the_bundled_shape_models_fit_a_car(model, view):
    truth = synthetic.photo(0, azimuth={"half_front_left": 40, "half_back_right": 220, "front": 0}[view])[1]
    points = truth.points[model.landmarks(view)]
    assert mean_error(model.shape_model(view).fit(points).points, points) < 2


def test_real_half_front_shapes(model, shared):
    data, view = carshape.read_dataset(shared / "data/cars/catalogue.json"), "half_front_left"
    truth = np.array(
        [item.points[model.landmarks(view)] * 282 / np.hypot(*item.box[2:]) for item in data if item.view == view]
    )
    truth = np.tile(truth[~np.isnan(truth).any(axis=(1, 2))], (5, 1, 1))
    shapes, random = model.shape_model(view), np.random.default_rng(0)
    assert mean_error(shapes.fit_many(spoil(truth, 4, random)[0], noise=1.5).points, truth) < 3.5
    clean = spoil(truth, 0, random)[0]
    plain = mean_error(shapes.fit_many(clean, noise=1.5, method="gaussian").points, truth)
    assert mean_error(shapes.fit_many(clean, noise=1.5).points, truth) < 1.1 * plain
