import cv2
import numpy as np
import pytest

import oracles
from carshape import hog


@pytest.fixture
def grey(car):
    return cv2.cvtColor(car[0], cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize(("cell", "block", "bins"), [(8, 2, 9), (4, 3, 6), (6, 1, 16), (2, 2, 9)])
def test_blocks_match_the_oracle(grey, cell, block, bins):
    part = grey[120:231, 150:327]
    ours, expected = hog.blocks(part, cell=cell, block=block, bins=bins), oracles.hog_blocks(part, cell, block, bins)
    assert ours.shape == expected.shape
    assert np.abs(ours - expected).mean() < 0.01
    assert np.corrcoef(ours.ravel(), expected.ravel())[0, 1] > 0.995


def test_colour_is_made_grey_as_opencv_does(car, grey):
    np.testing.assert_array_equal(hog.blocks(car[0]), hog.blocks(grey))


def test_a_descriptor_is_the_blocks_of_its_patch(grey):
    expected = hog.blocks(grey)[20:24, 25:29].ravel()
    (descriptor,) = hog.descriptors(grey, [(25 * 8 + 20, 20 * 8 + 20)])
    assert descriptor.shape == (576,)
    np.testing.assert_allclose(descriptor, np.minimum(expected * 512, 255), atol=0.51)


def test_flat_and_tiny_images():
    assert not hog.blocks(np.full((32, 32), 77, np.uint8)).any()
    assert hog.blocks(np.zeros((1, 1), np.uint8)).shape == (0, 0, 36)
    assert hog.descriptors(np.zeros((1, 1), np.uint8), [(-500, 1e6)]).shape == (1, 576)
    assert hog.descriptors(np.zeros((9, 9), np.uint8), []).shape == (0, 576)


@pytest.mark.parametrize("option", [{"cell": 7}, {"cell": 0}, {"block": 9}, {"bins": 99}])
def test_bad_options_are_named(grey, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        hog.blocks(grey, **option)
