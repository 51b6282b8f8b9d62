import functools
import os
import pickle
import platform
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from carshape import synthetic
from carshape.model import METHODS
from conftest import error_of, kites

OBSERVERS = ["network", "votes", "both", "posterior", "pgh", "grey_profile", "strongest_edge", "nearest_edge"]
REGULARISERS = ["ransac", "gaussian", "bpsi", "btsm", "asm"]


def assert_same(first, second):
    for name in ("points", "confidence", "inliers", "covariance", "view", "box", "score"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize("azimuth", range(0, 360, 45))
def test_every_view_aligns(model, azimuth):
    image, truth = synthetic.photo(azimuth, azimuth=azimuth)
    fit = model.align(image, np.add(truth.box, (8, -5, -10, 6)), view=truth.view)
    present = ~np.isnan(truth.points[:, 0])
    assert error_of(fit, truth) < (20 if truth.view == "back" else 6)  # few training cars show mirrors from behind
    assert np.flatnonzero(present).tolist() == model.landmarks(truth.view)
    assert np.array_equal(fit.confidence > 0, present) and np.array_equal(~np.isnan(fit.points[:, 0]), present)
    assert (np.linalg.eigvalsh(fit.covariance[present]) > 0).all()
    assert fit.score > 0.9 and fit.track_id is None
    np.testing.assert_allclose(fit.box, truth.box, atol=0.15 * truth.box[2])


def test_the_view_is_chosen_and_mirrors_agree(model, car):
    image, truth = car
    fit = model.align(image, truth.box)
    x, y, width, height = truth.box
    mirrored = model.align(image[:, ::-1], (image.shape[1] - 1 - x - width, y, width, height))
    assert (fit.view, mirrored.view) == ("half_front_left", "half_front_right")
    assert (
        np.linalg.norm(mirrored["right_front_wheel"] * (-1, 1) + (image.shape[1] - 1, 0) - fit["left_front_wheel"]) < 1
    )


def test_a_hidden_wheel_is_filled_in_and_flagged(model, car):
    image, truth = car[0].copy(), car[1]
    wheel = model.names.index("left_front_wheel")
    x, y = truth.points[wheel].astype(int)
    image[y - 38 : y + 38, x - 25 : x + 25] = 150
    fit, clear = model.align(image, truth.box), model.align(car[0], truth.box)
    assert clear.inliers[wheel] and not fit.inliers[wheel]
    assert fit.confidence[wheel] < 0.5 < clear.confidence[wheel]
    assert np.trace(fit.covariance[wheel]) > np.trace(clear.covariance[wheel])
    assert np.linalg.norm(fit.points[wheel] - truth.points[wheel]) < 12


def test_a_box_stretches_the_guess_at_a_hidden_end_and_not_what_shows(model, car):
    image, truth = car[0].copy(), car[1]
    x, y, width, height = truth.box
    image[:, int(x + 0.6 * width) :] = 150
    short, long = (model.align(image, (x, y, share * width, height), view=truth.view) for share in (0.9, 1.15))
    assert long["left_rear_wheel"][0] > short["left_rear_wheel"][0] + 2
    assert np.linalg.norm(long["left_headlight"] - short["left_headlight"]) < 3


def test_points_outside_the_image_are_predicted(model, car):
    image, truth = car
    rear = truth.points[model.names.index("left_rear_wheel")]
    edge = int(rear[0]) - 15
    fit = model.align(image[:, :edge], truth.box, view=truth.view)
    assert fit["left_rear_wheel"][0] > edge and np.linalg.norm(fit["left_rear_wheel"] - rear) < 20
    assert not fit.inliers[model.names.index("left_rear_wheel")]


def test_a_box_that_stops_at_the_frame_does_not_pull_points_in(model, car):
    image, truth = car
    (x, y, _, height), rear = truth.box, truth.points[model.names.index("left_rear_wheel")]
    edge = int(rear[0]) - 10
    fit = model.align(image[:, :edge], (x, y, edge - x, height), view=truth.view)
    assert -3 < fit["left_rear_wheel"][0] - rear[0] < 10


@pytest.mark.parametrize("scale", [0.3, 10])
def test_small_and_large_cars(model, car, scale):
    image, truth = car
    resized = cv2.resize(
        image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    fit = model.align(resized, np.multiply(truth.box, scale), view=truth.view)
    fit.points = (fit.points + 0.5) / scale - 0.5
    assert error_of(fit, truth) < 6


def test_a_start_is_refined(model, car):
    image, truth = car
    start = truth.points + np.random.default_rng(0).normal(0, 8, truth.points.shape)
    start[model.names.index("left_mirror")] = np.nan
    fit = model.align(image, start=start, view=truth.view)
    assert error_of(fit, truth) < 5
    assert error_of(model.align(image, start=fit), truth) < 5


@functools.cache
def shifted_starts():
    photos = [synthetic.photo(seed, azimuth=azimuth) for seed, azimuth in enumerate((40, 90, 140, 315))]
    return [(*photo, shift) for photo, shift in zip(photos, [(12, 12), (-12, 12), (12, -12), (-12, -12)], strict=True)]


def assert_beats_doing_nothing(model, **options):
    """It must do better than its start, and than the same search on a blank image."""
    errors = []
    for image, truth, shift in shifted_starts():
        start = truth.points + shift
        seen, blind = (model.align(own, start=start, view=truth.view, **options) for own in (image, 0 * image))
        errors.append([error_of(fit, truth) for fit in (seen, blind, replace(seen, points=start))])
    seen, blind, start = np.mean(errors, axis=0)
    assert seen < 0.9 * min(blind, start)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_improves_on_a_shifted_start(model, method):
    assert_beats_doing_nothing(model, method=method)
    for picture in np.zeros((200, 300), np.uint8), np.random.default_rng(0).integers(0, 256, (200, 300), np.uint8):
        fit = model.align(picture, (25, 35, 250, 130), view="profile_right", method=method)
        assert np.isfinite(fit.points[model.landmarks("profile_right")]).all()
        assert fit.score < {"robust": 0.2, "fast": 0.4}.get(method, np.inf)


@pytest.mark.parametrize("regulariser", REGULARISERS)
@pytest.mark.parametrize("observer", OBSERVERS)
def test_every_observer_works_with_every_regulariser(model, observer, regulariser):
    assert_beats_doing_nothing(model, observer=observer, regulariser=regulariser)


def test_layout_in_memory_changes_nothing(model, car):
    image, truth = car
    wide = np.repeat(image, 2, axis=1)
    for variant in (
        np.asfortranarray(image),
        wide[:, ::2],
        image[::-1].copy()[::-1],
        image[..., ::-1].copy()[..., ::-1],
        cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
    ):
        assert_same(model.align(variant, truth.box), model.align(image, truth.box))


def test_grey_is_the_same_in_any_number_of_channels(model, car):
    image, truth = car
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    expected = model.align(grey, truth.box)
    assert error_of(expected, truth) < 6
    assert not np.array_equal(expected.confidence, model.align(image, truth.box).confidence)
    for variant in np.asfortranarray(grey), grey[..., None], cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR):
        assert_same(model.align(variant, truth.box), expected)


def test_the_default_leaves_out_the_forests(model, car):
    image, truth = car
    assert_same(model.align(image, truth.box), model.align(image, truth.box, observer="network"))


def test_many_equals_a_loop_and_pickles_agree(model):
    images, truths = zip(*[synthetic.photo(seed) for seed in range(5)], strict=True)
    fits = pickle.loads(pickle.dumps(model)).align_many(images, [truth.box for truth in truths], threads=2)
    for fit, image, truth in zip(fits, images, truths, strict=True):
        assert_same(pickle.loads(pickle.dumps(fit)), model.align(image, truth.box))
    assert model.align_many([], []) == []
    with pytest.raises(ValueError, match="one length"):
        model.align_many(images, [])


def test_many_takes_one_image_corners_and_a_buffer_that_is_reused(model, car):
    image, (x, y, width, height) = car[0], car[1].box
    for fit in model.align_many(image, [(x, y, x + width, y + height)] * 2, box_format="xyxy"):
        np.testing.assert_allclose(fit.points, model.align(image, car[1].box).points, atol=1e-6)
    buffer, photos = np.empty_like(image), [synthetic.photo(seed) for seed in range(3)]
    filled = (np.copyto(buffer, own) or buffer for own, _ in photos)
    for fit, (own, truth) in zip(model.align_many(filled, [truth.box for _, truth in photos]), photos, strict=True):
        assert_same(fit, model.align(own, truth.box))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_pickle_protocol(model, car, protocol):
    copy, prior = pickle.loads(pickle.dumps((model, model.shape_model("front")), protocol))
    fit = pickle.loads(pickle.dumps(copy.align(car[0], car[1].box), protocol))
    assert_same(fit, model.align(car[0], car[1].box))
    np.testing.assert_array_equal(prior.mean, model.shape_model("front").mean)
    assert "left_mirror" in fit and "sail" not in fit


def test_what_is_no_upright_car_scores_low(model, car):
    (image, truth), (kite, points) = car, [own[0] for own in kites(1)]
    x, y, width, height = truth.box
    assert model.align(image[::-1], (x, len(image) - y - height, width, height)).score < 0.3
    assert model.align(kite, (*points.min(axis=0), *np.ptp(points, axis=0))).score < 0.3


@pytest.mark.parametrize(
    ("change", "kind", "word"),
    [
        ({"image": np.zeros((0, 5), np.uint8)}, ValueError, "image"),
        ({"image": np.zeros((50, 50), np.float32)}, TypeError, "image"),
        ({"image": np.zeros((50, 50, 2), np.uint8)}, ValueError, "image"),
        ({"image": None}, TypeError, "image"),
        ({"box": (0, 0, np.nan, 9)}, ValueError, "box"),
        ({"box": (5, 5, 0, 9)}, ValueError, "box"),
        ({"box": (900, 5, 20, 20)}, ValueError, "box"),
        ({"box": (1, 2, 3)}, ValueError, "box"),
        ({"box": None}, ValueError, "box"),
        ({"view": "top"}, ValueError, "view"),
        ({"method": "best"}, ValueError, "method"),
        ({"box": None, "start": np.ones((28, 2))}, ValueError, "view"),
        ({"box": None, "start": np.ones((28, 2)), "view": "front"}, ValueError, "start"),
        ({"box": None, "start": np.ones((5, 2)), "view": "front"}, ValueError, "start"),
    ],
)
def test_wrong_arguments_are_named(model, change, kind, word):
    with pytest.raises(kind, match=word):
        model.align(**{"image": np.zeros((50, 50), np.uint8), "box": (5, 5, 30, 20)} | change)


@pytest.mark.parametrize("seed", range(20))
def test_any_box_on_any_image_gives_finite_points(model, seed):
    random = np.random.default_rng(seed)
    image = random.integers(0, 256, np.exp(random.uniform(0, 6, 2)).astype(int), np.uint8)
    size = np.exp(random.uniform(0.1, 12, 2))
    fit = model.align(image, (*(-size * random.uniform(0, 0.9, 2)), *size), method=METHODS[seed % len(METHODS)])
    assert np.isfinite(fit.points[model.landmarks(fit.view)]).all() and 0 <= fit.score <= 1


PROBE = """
import hashlib, sys, numpy, carshape
model, image = carshape.load(), numpy.load(sys.argv[1])
fits = model.detect(image) + [model.align(image, (130, 130, 260, 140), method=m) for m in ("robust", "fast", "bpsi")]
assert len(fits) > 3 and "cv2" not in sys.modules
segments = numpy.random.default_rng(0).uniform(0, 200, (50, 4))
results = [fit.points.round(6) for fit in fits] + [
    carshape.pgh.histograms(segments, carshape.pgh.Binning(distance=distance, distance_bins=21, along_bins=3))
    for distance in ("signed", "unsigned", "radial")
]
print(carshape.cpu_level(), hashlib.sha1(b"".join(result.tobytes() for result in results)).hexdigest())
"""


def probe(tmp_path, image, level="", launcher=()):
    np.save(tmp_path / "image.npy", image)
    command = [*launcher, sys.executable, "-c", PROBE, tmp_path / "image.npy"]
    return subprocess.check_output(command, env=os.environ | {"CARSHAPE_CPU": level}, text=True).split()


def test_every_cpu_level_gives_the_same_points(car, tmp_path):
    results = [probe(tmp_path, car[0], level) for level in ("baseline", "avx2", "avxvnni", "avx512")]
    assert results[0][0] == "baseline"
    assert len({digest for _, digest in results}) == 1


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64")
def test_an_old_cpu_runs_the_baseline(car, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)  # it would force NumPy's own code onto a newer CPU
    assert probe(tmp_path, car[0], launcher=["qemu-x86_64", "-cpu", "Nehalem"]) == [
        "baseline",
        probe(tmp_path, car[0])[1],
    ]
