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
    ("name", "bound"), [("photos", 3.2), ("occluded", 5.4), ("street_test", 4.1), ("catalogue", 2.3)]
)
def test_our_figures_are_the_scorers(shared, score, tmp_path, name, bound):
    labels = shared / f"data/cars/{name}.json"
    ours = json.loads(run("evaluate", labels, "--no-detect", "--json", "--results", tmp_path / "r.json").stdout)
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


@pytest.fixture(scope="module")
def score_road(shared):
    return runpy.run_path(str(shared / "score_road.py"))["score"]


@pytest.mark.parametrize(("name", "bound"), [("dash_test", 0.76), ("high_test", 0.86), ("weather_test", 0.74)])
def test_road_vehicles_are_found_and_evaluate_agrees_with_the_scorer(model, shared, score_road, name, bound):
    labels = shared / f"data/road/{name}.json"
    data = carshape.read_dataset(labels)
    found = [(photo.id, fit) for photo in data.photos for fit in model.detect(photo.read(), threshold=0)]
    ap = score_road(labels, [carshape.export.coco_result(fit, image_id=n) for n, fit in found], "detect")["ap"]
    assert ap > bound and carshape.evaluate(model, data)["ap"] == pytest.approx(ap, abs=0.02)


def test_real_traffic_keeps_its_ids(shared, score_road):
    clip = shared / "data/road/clip_overpass.mp4"
    lines = map(json.loads, run("track", clip, "--no-video", "--jsonl", "-").stdout.splitlines())
    results = [own | {"image_id": line["frame"] + 1} for line in lines for own in line["objects"]]
    assert score_road(clip.with_suffix(".json"), results, "track")["idf1"] > 0.88
