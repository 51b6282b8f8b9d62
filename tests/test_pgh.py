import pickle

import cv2
import numpy as np
import pytest

import oracles
from carshape import pgh
from carshape.synthetic import wireframe

BINNINGS = [
    pgh.Binning(80, 12, 6, along, distance) for along in (1, 3) for distance in ("signed", "unsigned", "radial")
]


@pytest.fixture(scope="module")
def shapes():
    random = np.random.default_rng(0)
    return np.array([wireframe.hatchback(random) for _ in range(60)])


@pytest.fixture(scope="module")
def hatchback(shapes):
    random = np.random.default_rng(1)
    return pgh.train(
        shapes, wireframe.EDGES, [wireframe.scene(shape, random, broken=n % 2 == 1) for n, shape in enumerate(shapes)]
    )


def close(first, second, share):
    return np.abs(first - second).sum() < share * second.sum()


@pytest.mark.parametrize("binning", BINNINGS)
def test_histograms_match_the_oracle(binning):
    segments = wireframe.clutter(np.random.default_rng(0), 150, 700)
    assert close(pgh.histograms(segments, binning), oracles.pgh_histograms(segments, binning, 2000), 0.005)


@pytest.mark.parametrize("binning", BINNINGS)
@pytest.mark.parametrize("seed", range(3))
def test_histograms_ignore_pose_and_splitting(binning, seed):
    random = np.random.default_rng(seed)
    segments = wireframe.clutter(random, 40, 200)
    before = pgh.histograms(segments, binning)
    moved = wireframe.moved(segments.reshape(-1, 2), shift=(5000, -300), degrees=random.uniform(0, 360)).reshape(
        -1, 2, 2
    )
    assert close(pgh.histograms(moved, binning), before, 1e-3)
    (start, end), cut = segments[-1], random.uniform(0.2, 0.8)
    middle = start + cut * (end - start)
    assert close(
        pgh.histograms(np.r_[segments[:-1], [[start, middle], [middle, end]]], binning)[:39], before[:39], 1e-4
    )


def test_summed_labels_are_equation_1(shapes):
    frames = shapes[:, wireframe.EDGES]
    summed = sum(pgh.histograms(frame) for frame in frames[:1])
    scene = wireframe.clutter(np.random.default_rng(0), 30, 200)
    labels = pgh.train(shapes[:1], wireframe.EDGES, binning=pgh.PAPER, labels="summed", tolerance=0.01).label(scene)
    forward, backward = pgh.histograms(scene), pgh.histograms(scene[:, ::-1])
    expected = [max(pgh.similarity(forward[i], summed[4]), pgh.similarity(backward[i], summed[4])) for i in range(30)]
    np.testing.assert_allclose(labels[:, 4], expected, atol=0.003)


def test_blurred_labels_know_their_own_example(shapes):
    labels = pgh.train(shapes, wireframe.EDGES, labels="blurred").label(shapes[0][wireframe.EDGES])
    assert np.mean(labels.argmax(axis=0) == np.arange(23)) > 0.9


def test_a_shape_is_found_in_clutter_with_no_start(hatchback):
    random, copy = np.random.default_rng(5), pickle.loads(pickle.dumps(hatchback))
    for _ in range(5):
        truth = wireframe.moved(
            wireframe.hatchback(random), degrees=random.uniform(0, 360), scale=random.uniform(0.8, 1.3)
        )
        found = copy.search(wireframe.scene(truth, random))
        assert np.linalg.norm(found.points - truth, axis=1).mean() < 3
        assert found.coverage > 0.7


@pytest.mark.parametrize("method", ["nearest_edge", "paper"])
def test_the_published_searches_work_without_clutter(shapes, method):
    model, truth = (
        pgh.train(shapes, wireframe.EDGES, binning=pgh.PAPER, labels="summed"),
        wireframe.hatchback(np.random.default_rng(3)),
    )
    found = model.search(truth[wireframe.EDGES], truth + (2, 2), method=method, reaches=[8] * 30)
    assert np.linalg.norm(found.points - truth, axis=1).mean() < 3


def test_a_thick_drawing_becomes_its_lines():
    picture = np.zeros((120, 200), np.uint8)
    cv2.rectangle(picture, (20, 20), (180, 100), 255, 3)
    cv2.line(picture, (100, 20), (100, 100), 255, 3)
    picture[5, 5] = 255
    lengths = np.sort(np.linalg.norm(np.diff(pgh.trace(picture), axis=1)[:, 0], axis=1))
    np.testing.assert_allclose(lengths, [80, 80, 80, 160, 160], rtol=0.08)


@pytest.mark.parametrize("seed", range(5))
def test_tracing_noise_stays_inside_the_image(seed):
    random = np.random.default_rng(seed)
    segments = pgh.trace((random.uniform(size=(60, 80)) < 0.15 * (seed + 1)).astype(np.uint8), shortest=0)
    assert len(segments) and (segments >= 0).all() and (segments < (80, 60)).all()


def test_collinear_pieces_merge_and_parallel_ones_do_not():
    merged = pgh.merge_collinear([(0, 0, 40, 0), (90, 0, 43, 0), (93, 5, 140, 5)])
    assert sorted(np.abs(merged[:, 1, 0] - merged[:, 0, 0])) == [47, 90]


def test_odd_segments_have_defined_results(hatchback):
    assert pgh.histograms([]).shape == (0, 32, 1, 16)
    assert hatchback.label([]).shape == (0, 23)
    assert not len(pgh.find_segments(np.zeros((50, 50), np.uint8)))
    nothing = hatchback.search([])
    assert nothing.coverage == 0 and np.isfinite(nothing.points).all()
    assert pgh.histograms([(5, 5, 5, 5), (0, 0, 10, 0), (0, 0, 10, 0)]).sum(axis=(1, 2, 3)) == pytest.approx(
        [0, 100, 100], rel=1e-3
    )
    for bad in (np.nan, np.inf, 1e30):
        with pytest.raises(ValueError, match="finite"):
            hatchback.label([(0, 0, bad, 1)])
    with pytest.raises(ValueError, match="start"):
        hatchback.search([], method="paper")
