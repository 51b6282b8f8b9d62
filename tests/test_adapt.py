import numpy as np
import pytest

import carshape
from carshape import Dataset, _core, synthetic
from carshape.datasets import Outline, Photo
from conftest import KITE_NAMES, kites


def cars(count, seed, change=lambda points: points, names=synthetic.NAMES):
    images, truths = zip(*(synthetic.photo(seed + n, azimuth=30 + n % 5 * 6) for n in range(count)), strict=True)
    points = [change(truth.points.copy()) for truth in truths]
    return Dataset.from_arrays(images, points, boxes=[t.box for t in truths], names=names, kinds=["car"] * count)


def test_a_few_photos_correct_a_landmark_and_the_rest_is_kept(model, car):
    wheel = model.names.index("left_front_wheel")

    def raised(points):
        points[wheel, 1] -= 9
        return points

    adapted, test = carshape.train(cars(14, 0, raised), start=model, effort=0.2, progress=False), cars(6, 100, raised)
    before, after = (np.mean([o.errors[wheel] for o in carshape.evaluate(m, test).outcomes]) for m in (model, adapted))
    assert after < 0.6 * before and adapted.summary.after["error"] < adapted.summary.before["error"]
    assert (adapted.kinds, adapted.names, adapted.views) == (model.kinds, model.names, model.views)
    assert adapted.detect(car[0])[0].pose and adapted.align(car[0], car[1].box, method="bpsi").view


def test_a_new_landmark_is_learnt_from_its_own_labels_alone(model, car):
    ends = [model.names.index(name) for name in ("left_headlight", "right_headlight")]

    def badge(points):
        return points[ends].mean(axis=0, keepdims=True)

    adapted = carshape.train(cars(14, 0, badge, ["badge"]), start=model, effort=0.2, progress=False)
    assert adapted.names == [*model.names, "badge"]
    assert carshape.evaluate(adapted, cars(6, 100, badge, ["badge"])).mean < 5
    assert carshape.evaluate(adapted, cars(6, 100)).mean < 1.3 * carshape.evaluate(model, cars(6, 100)).mean
    assert adapted.align(car[0], car[1].box).pose.azimuth == pytest.approx(40, abs=8)


def test_boxes_alone_teach_the_detector_a_new_kind(model, car):
    def boxes(count, seed):
        photos = []
        for n, item in enumerate(Dataset.from_arrays(*kites(count, seed))):
            pixels = np.hstack([item.photo.pixels, synthetic.photo(20 * seed + n)[0][70:310]])
            photos.append(Photo(None, pixels=pixels, other_boxes=[Outline(item.box, "kite")]))
        return Dataset([], photos=photos)

    adapted = carshape.train(boxes(14, 0), start=model, effort=0.3, progress=False)
    assert adapted.kinds == [*model.kinds, "kite"] and carshape.evaluate(adapted, boxes(6, 1))["ap"] > 0.8
    assert adapted.detect(car[0])[0].kind == "car"


def test_another_object_starts_from_the_models_networks(model):
    data, test = (Dataset.from_arrays(*kites(20, seed), names=KITE_NAMES) for seed in (0, 1))
    warm = carshape.train(data, start=model, effort=0.1, papers=False, progress=False)
    own, theirs = (repr(_core.design_of(m._core, _core.Role.proposer)[1][:-1]) for m in (warm, model))
    assert warm.names == KITE_NAMES and own == theirs and carshape.evaluate(warm, test).mean < 3


def test_what_cannot_be_adapted_to_is_refused(model):
    with pytest.raises(carshape.DatasetError, match="at least 5 photos"):
        carshape.train(cars(3, 0), start=model)
    with pytest.raises(carshape.DatasetError, match="mirror"):
        carshape.train(cars(6, 0, lambda points: points[[0, 2]], ["plate_1", "plate_2"]), start=model)
    boxes = Dataset(
        [], photos=[Photo(None, pixels=i, other_boxes=[Outline((80, 50, 120, 150), "kite")]) for i in kites(6)[0]]
    )
    with pytest.raises(carshape.DatasetError, match="only boxes"):
        carshape.train(boxes)
    with pytest.raises(carshape.DatasetError, match="unlearn"):
        carshape.train(boxes, start=model)
    with pytest.raises(TypeError, match="start"):
        carshape.train(cars(3, 0), start="bundled")
