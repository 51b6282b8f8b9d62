import pickle

import cv2
import numpy as np
import pytest

import oracles
from carshape import forest, hog
from conftest import kites


@pytest.fixture(scope="module")
def samples():
    images, shapes = kites(30)
    shapes[0, 1] = np.nan
    return forest.landmark_samples(images, shapes)


@pytest.fixture(scope="module")
def grown(samples):
    return forest.grow(*samples, balanced=True, trees=12, depth=8)


def test_each_shown_landmark_has_36_negatives(samples):
    assert np.bincount(samples[1]).tolist() == [36 * 149, 30, 29, 30, 30, 30]
    assert np.allclose(np.unique(np.linalg.norm(forest.NEGATIVE_OFFSETS, axis=1).round(9)), [5, 10, 15])


def test_posteriors_match_the_oracle(grown, samples):
    descriptors = samples[0][:203]
    np.testing.assert_allclose(
        grown.posteriors(descriptors), oracles.forest_posteriors(grown.tests, grown.leaves, descriptors), atol=1e-5
    )
    np.testing.assert_allclose(grown.posteriors(descriptors).sum(axis=1), 1, atol=0.01)
    assert not grown.tests[..., 2].any()


def test_maps_peak_at_the_landmarks_and_agree_with_descriptors(grown):
    (image,), (points,) = kites(1, seed=9)
    maps = grown.posterior_maps(image)
    for k, point in enumerate(points):
        near = np.linalg.norm(np.indices(image.shape[:2])[::-1].T - point, axis=2).T < 25  # as far as negatives reach
        peak = cv2.minMaxLoc(cv2.GaussianBlur(maps[..., k + 1], (0, 0), 2), near.astype(np.uint8))[3]
        assert np.linalg.norm(peak - point) < 6
    np.testing.assert_allclose(maps[100, 140], grown.posteriors(hog.descriptors(image, [(140, 100)]))[0], atol=1e-6)


def test_threads_and_pickling_change_nothing(samples):
    one, two = (forest.grow(*samples, trees=4, threads=threads) for threads in (1, 2))
    np.testing.assert_array_equal(one.tests, two.tests)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(one)).leaves, two.leaves)


def test_bad_arguments(grown, samples):
    with pytest.raises(ValueError, match="descriptors"):
        grown.posteriors(samples[0][:, :288])
    with pytest.raises(TypeError, match="uint8"):
        forest.grow(samples[0] / 2, samples[1])
    with pytest.raises(ValueError, match="labels"):
        forest.grow(samples[0], samples[1] - 1)
    with pytest.raises(ValueError, match="depth"):
        forest.grow(*samples, depth=40)
