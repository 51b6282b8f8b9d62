import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

import carshape
from carshape import Dataset, synthetic
from carshape.model import METHODS
from carshape.training.plan import make_plan
from carshape.training.scheme import mirror_pairs
from conftest import KITE_NAMES, kites


def kite_set(count, seed=0, **options):
    return Dataset.from_arrays(*kites(count, seed, **options), names=KITE_NAMES)


@pytest.fixture(scope="module")
def trained():
    images, points = kites(60)
    points[np.random.default_rng(0).uniform(size=points.shape[:2]) < 0.05] = np.nan
    points[7, 4] += 70
    data = Dataset.from_arrays(images, points, names=KITE_NAMES)
    return data, carshape.train(data, effort=0.25, progress=False)


def test_points_alone_are_enough(trained):
    data, model = trained
    report = carshape.evaluate(model, kite_set(40, seed=1))
    assert report.mean < 2.5 and report.answered == 1
    assert model.names == KITE_NAMES and len(model.views) == 1 and len(model.skeleton) == 4
    assert model.summary.error < 3
    assert data[7] in [suspect.item for suspect in model.summary.suspects]


def test_a_trained_model_detects_and_has_every_method(trained):
    model, item = trained[1], kite_set(1, seed=2)[0]
    image = item.photo.read()
    assert np.linalg.norm(model.detect(image)[0].points - item.points, axis=1).mean() < 3
    for method in METHODS:
        assert np.linalg.norm(model.align(image, item.box, method=method).points - item.points, axis=1).mean() < 25


def test_the_seed_fixes_the_model_on_any_number_of_threads():
    data = kite_set(20)
    one, two, other = (
        pickle.dumps(carshape.train(data, seed=seed, effort=0.02, threads=threads, progress=False))
        for seed, threads in ((3, 1), (3, 3), (4, 2))
    )
    assert one == two != other


def test_a_model_trained_on_grey_ignores_colour():
    images, points = kites(10)
    grey = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]
    model = carshape.train(Dataset.from_arrays(grey, points), effort=0.05, progress=False)
    box = (80, 50, 120, 140)
    np.testing.assert_array_equal(model.align(images[0], box).points, model.align(grey[0], box).points)


def test_objects_at_any_rotation():
    model = carshape.train(kite_set(60, turn=np.pi), effort=0.6, progress=False)
    assert carshape.evaluate(model, kite_set(40, seed=1, turn=np.pi)).median < 4


@pytest.mark.parametrize("landmarks", [3, 200])
def test_few_and_many_landmarks(landmarks):
    images, corners = kites(20)
    outline = corners[:, [0, 1, 3, 2, 0]]
    along = np.arange(landmarks) * 4 / max(landmarks, 4)
    points = outline[:, along.astype(int)] + (along % 1)[:, None] * np.diff(outline, axis=1)[:, along.astype(int)]
    data = Dataset.from_arrays(images, points)
    assert carshape.evaluate(carshape.train(data, effort=0.08, progress=False), data).mean < 10


def test_views_are_found_and_mirror_pairs_share_a_pattern():
    data = synthetic.dataset(64)
    truth = [item.view for item in data]
    assert len(make_plan(data, 0).landmarks) == 5
    for item in data:
        item.view = None
    plan = make_plan(data, 0)
    found = {(truth[data.items.index(sample.item)], plan.views[sample.view].pattern) for sample in plan.samples}
    assert len(found) == 8 and len({pattern for _, pattern in found}) == 5


def test_only_views_that_mirror_themselves_have_middles():
    data = synthetic.dataset(16)
    plan = make_plan(data, 0)
    for view in plan.views:
        names = [data.names[k] for k in plan.landmarks[view.pattern]]
        pairs = [(names[a], names[b]) for a, b in plan.middles(view.pattern)]
        assert len(pairs) == (4 if view.name in ("front", "back") else 0)
        assert all(a.replace("left", "right") == b for a, b in pairs)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["nose", "left_eye", "right_eye"], [0, 2, 1]),
        (["L_Eye", "tail", "R_Eye"], [2, 1, 0]),
        (["LeftEar", "RightEar", "paw.l", "paw.r"], [1, 0, 3, 2]),
        (["left_eye", "right_eye", "left_ear"], None),
        (["left_eye", "right_eye", "near_knee", "off_knee"], None),
        (["1", "2", "3"], None),
        (["leg", "rear", "bright"], None),
    ],
)
def test_mirror_pairs_from_names(names, expected):
    assert mirror_pairs(Dataset(names)) == expected


def test_what_cannot_be_trained_on_is_refused():
    images, points = kites(6)
    with pytest.raises(carshape.DatasetError, match="at least 5 objects"):
        carshape.train(Dataset.from_arrays(images[:2], points[:2]))
    with pytest.raises(carshape.DatasetError, match="3 landmarks"):
        carshape.train(Dataset.from_arrays(images, points[:, :2]))
    with pytest.raises(TypeError, match="Dataset"):
        carshape.train("labels.json")


def test_boxes_that_cannot_be_right_are_left_out_and_named():
    data = kite_set(12)
    data[0].box, data[1].box = (900, 900, 100, 100), (0, 0, 2, 2)
    plan = make_plan(data, 0)
    assert [suspect.item for suspect in plan.suspects] == data.items[:2]
    assert {sample.item for sample in plan.samples} == set(data.items[2:])
    with pytest.raises(carshape.DatasetError, match="outside the image"):
        make_plan(data[:6], 0)


def test_a_pair_on_the_wrong_sides_throughout_a_view_is_exchanged():
    data = synthetic.dataset(8)
    back = next(item for item in data if item.view == "back")
    crossed = back.points.copy()
    crossed[[12, 13]] = crossed[[13, 12]]
    data.items = [replace(back, points=crossed.copy()) for _ in range(12)]
    plan = make_plan(data, 0)
    assert "left_mirror and right_mirror" in plan.suspects[0].reason
    np.testing.assert_array_equal(plan.samples[0].points, back.points)
