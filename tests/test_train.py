import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

import carshape
from carshape import Dataset, _core, synthetic
from carshape.datasets import Outline
from carshape.model import METHODS
from carshape.training import networks
from carshape.training.mirror import named_pairs, stated_pairs
from carshape.training.plan import make_plan
from carshape.training.progress import Progress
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
        found = model.align(image, start=item.points + (7, 7), method=method).points
        assert np.linalg.norm(found - item.points, axis=1).mean() < 0.85 * np.hypot(7, 7), method


def test_confidences_and_covariances_mean_what_they_say(trained):
    report = carshape.evaluate(trained[1], kite_set(60, seed=3))
    misses = np.concatenate([outcome.fit.points - outcome.item.points for outcome in report.outcomes])
    precisions = np.linalg.inv(np.concatenate([outcome.fit.covariance for outcome in report.outcomes]))
    assert 0.75 < np.mean(np.einsum("ni,nij,nj->n", misses, precisions, misses) < 4.605) < 0.999
    item = report.outcomes[0].item
    image = item.photo.read().copy()
    cv2.circle(image, item.points[0].astype(int).tolist(), 30, (30, 160, 200), cv2.FILLED)
    confidence = trained[1].align(image, item.box).confidence
    assert confidence[0] < 0.5 < confidence[3]


def test_the_seed_fixes_the_model_on_any_number_of_threads():
    data = kite_set(20)
    one, two, other = (
        pickle.dumps(carshape.train(data, seed=seed, effort=0.05, threads=threads, progress=False))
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
    model = carshape.train(kite_set(60, turn=np.pi), effort=0.6, papers=False, progress=False)
    assert carshape.evaluate(model, kite_set(40, seed=1, turn=np.pi)).median < 4


@pytest.mark.parametrize("landmarks", [3, 200])
def test_few_and_many_landmarks(landmarks):
    images, corners = kites(20)
    outline = corners[:, [0, 1, 3, 2, 0]]
    along = np.arange(landmarks) * 4 / max(landmarks, 4)
    points = outline[:, along.astype(int)] + (along % 1)[:, None] * np.diff(outline, axis=1)[:, along.astype(int)]
    data = Dataset.from_arrays(images, points)
    assert carshape.evaluate(carshape.train(data, effort=0.08, progress=False), data).mean < 10


def test_views_are_found_and_mirror_pairs_share_a_view_model():
    data = synthetic.dataset(64)
    truth = [item.view for item in data]
    assert len(make_plan(data, 0).landmarks) == 5
    for item in data:
        item.view = None
    plan = make_plan(data, 0)
    found = {(truth[data.items.index(sample.item)], plan.views[sample.view].view_model) for sample in plan.instances}
    assert len(found) == 8 and len({pattern for _, pattern in found}) == 5


def test_only_views_that_mirror_themselves_have_midpoints():
    data = synthetic.dataset(16)
    plan = make_plan(data, 0)
    for view in plan.views:
        names = [data.names[k] for k in plan.landmarks[view.view_model]]
        pairs = [(names[a], names[b]) for a, b in plan.midpoints(view.view_model)]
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
    assert named_pairs(Dataset(names)) == expected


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
    assert {sample.item for sample in plan.instances} == set(data.items[2:])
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
    np.testing.assert_array_equal(plan.instances[0].points, back.points)


def test_a_second_kind_is_found_as_a_box_and_the_papers_can_be_left_out():
    def scenes(count, seed):
        data, random = kite_set(count, seed), np.random.default_rng(seed)
        for photo in data.photos:
            x, y = random.integers(4, 24), random.integers(120, 180)
            cv2.circle(photo.pixels, (int(x) + 24, int(y) + 24), 22, (10, 10, 240), 5)
            photo.other_boxes.append(Outline((float(x), float(y), 48, 48), "ring"))
        return data

    model, (photo,) = carshape.train(scenes(40, 0), effort=0.2, papers=False, progress=False), scenes(1, 5).photos
    (ring,) = model.detect(photo.read(), kinds=["ring"])
    assert model.kinds == ["object", "ring"] and ring.view is None and np.isnan(ring.points).all()
    assert _core.overlap(ring.box, photo.other_boxes[0].box) > 0.6
    with pytest.raises(ValueError, match="without the papers"):
        model.align(photo.read(), ring.box, method="bpsi")


def test_a_stopped_training_resumes_to_the_same_model(tmp_path, monkeypatch, capsys):
    data, settings = kite_set(20), {"effort": 0.05, "papers": False}
    whole, track = carshape.train(data, progress=False, **settings), Progress.track

    def interrupted(self, steps, description):
        for n, step in enumerate(track(self, steps, description)):
            if "proposer" in description and n == 1:
                raise KeyboardInterrupt
            yield step

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "track", interrupted)
        carshape.train(data, checkpoints=tmp_path, **settings)
    assert pickle.dumps(carshape.train(data, checkpoints=tmp_path, **settings)) == pickle.dumps(whole)
    assert "resumes" in capsys.readouterr().err


def test_a_model_that_learnt_nothing_is_no_success(monkeypatch):
    monkeypatch.setattr(
        networks,
        "_train",
        lambda t, role, d, *_: t.install(role, t.learner(role, d.layers, d.window, _core.Course(1, 1, 1, 1, 1), None)),
    )
    with pytest.raises(carshape.DatasetError, match="no better than"):
        carshape.train(kite_set(30), effort=0.02, papers=False, progress=False)


def test_copies_of_a_photo_stay_on_one_side_of_the_split():
    images, points = kites(30)
    data = Dataset.from_arrays(images + [image.copy() for image in images], np.r_[points, points])
    held_out = make_plan(data, 0).held_out
    held = [item.photo in held_out for item in data]
    assert any(held) and held[:30] == held[30:]


def test_mirror_pairs_from_shapes_or_as_stated():
    random, images = np.random.default_rng(0), kites(30)[0]
    face = np.array([(-40, -30), (0, 0), (40, -30), (25, 40), (-25, 40), (0, 70)]) + 120.0
    fish = np.array([(-70, 0), (-45, -12), (0, -35), (70, -25), (60, 20), (-10, 25)]) + 0.0
    facing = np.where(np.arange(30)[:, None, None] % 2, (1, 1), (-1, 1))

    def plan(shapes):
        return make_plan(Dataset.from_arrays(images, shapes + random.normal(0, 1.5, (30, 6, 2))), 0)

    assert plan(face).mirror == [2, 1, 0, 4, 3, 5]
    assert [view.opposite for view in plan(fish * facing + 120).views] == [1, 0]
    assert [view.opposite for view in plan(fish + 120).views] == [-1]
    assert stated_pairs(list("abcd"), [("a", "c")]) == stated_pairs(list("abcd"), [(2, 0)]) == [2, 1, 0, 3]
    with pytest.raises(ValueError, match="two opposites"):
        stated_pairs(list("abcd"), [("a", "c"), ("a", "b")])
