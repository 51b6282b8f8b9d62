"""The bundled model on real photos. The bounds guard against regressions; docs/benchmarks.md has the figures."""

import json
import runpy

import pytest

import carshape
from carshape._core import overlap
from conftest import run


@pytest.fixture(scope="module")
def score(shared):
    return runpy.run_path(str(shared / "score.py"))["score"]


@pytest.mark.parametrize(
    ("name", "bound"), [("photos", 3.3), ("occluded", 5.7), ("street_test", 4.7), ("catalogue", 2.3)]
)
def test_our_figures_are_the_scorers(shared, score, tmp_path, name, bound):
    labels = shared / f"data/cars/{name}.json"
    ours = json.loads(run("evaluate", labels, "--json", "--results", tmp_path / "r.json").stdout)
    assert ours == pytest.approx(score(labels, json.loads((tmp_path / "r.json").read_text())), abs=1e-3)
    assert ours["mean"] < bound


def test_other_methods_and_the_choice_of_view(model, shared):
    photos = carshape.read_dataset(shared / "data/cars/photos.json")
    errors = {m: carshape.evaluate(model, photos, method=m).mean for m in ("robust", "fast", "pgh", "grey_profile")}
    assert errors["fast"] < 7 and errors["pgh"] < min(10, errors["grey_profile"])
    assert carshape.evaluate(model, photos, choose_view=True).mean < 1.15 * errors["robust"]


def test_detection(model, shared, score):
    labels = shared / "data/cars/street_test.json"
    photos = carshape.read_dataset(labels).by_photo()
    found = {photo: model.detect(photo.read()) for photo in photos}
    figures = score(
        labels,
        [carshape.export.coco_result(fit, image_id=photo.id) for photo, fits in found.items() for fit in fits],
        detect=True,
    )
    assert figures["ap"] > 0.5 and figures["ap_whole"] > 0.75
    empty = [photo for photo, items in photos.items() if not items and not photo.other_boxes]
    assert sum(len(found[photo]) for photo in empty) < len(empty) / 10


def test_a_real_car_keeps_its_id(model, shared):
    tracker, ids = carshape.Tracker(model), set()
    for item in carshape.read_dataset(shared / "data/video/car-roundabout.json"):
        (fit,) = [fit for fit in tracker.update(item.photo.read()) if overlap(fit.box, item.box) > 0.6]
        ids.add(fit.track_id)
    assert len(ids) == 1
