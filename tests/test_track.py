from collections import Counter, defaultdict
from dataclasses import replace

import cv2
import numpy as np
import pytest

import carshape
from carshape import synthetic
from carshape._core import overlap
from conftest import error_of

BLUE, WHITE = synthetic.Car(), synthetic.Car(half_length=2.0, belt=1.05, roof=1.6, boot=0.2, colour=(225, 225, 225))


def scene(*cars, seed=0, size=(800, 360)):
    """Each car is (car, azimuth, centre, scale), far ones first."""
    picture = synthetic.clutter(size, np.random.default_rng(seed))
    return picture, [synthetic.paint(picture, *car) for car in cars]


def id_at(fits, truth):
    return next((fit.track_id for fit in fits if overlap(fit.box, truth.box) > 0.6), None)


def test_detection_finds_each_car_once(model):
    picture, truths = scene((BLUE, 40, (180, 230), 55), (WHITE, 270, (560, 200), 22))
    fits = model.detect(picture)
    assert len(fits) == 2 and fits[0].score >= fits[1].score
    for truth in truths:
        assert min(error_of(fit, truth) for fit in fits if overlap(fit.box, truth.box) > 0.6) < 8
    assert model.detect(scene()[0]) == []


@pytest.mark.parametrize("size", [(1, 1), (3, 3000), (3000, 3), (90, 90)])
def test_odd_sizes_hold_nothing(model, size):
    assert model.detect(np.zeros(size, np.uint8)) == carshape.Tracker(model).update(np.zeros(size, np.uint8)) == []


def test_a_car_is_found_across_the_tiles_of_a_large_photo(model, car):
    image, truth = car
    large = cv2.copyMakeBorder(image, 1040, 1040, 730, 1750, cv2.BORDER_REPLICATE)
    (fit,) = model.detect(large)
    assert overlap(fit.box, np.add(truth.box, (730, 1040, 0, 0))) > 0.6
    fit.points -= (730, 1040)
    assert error_of(fit, truth) < 5


def test_a_full_turn_keeps_one_id_through_every_view(model):
    tracker, views, errors = carshape.Tracker(model), set(), []
    for azimuth in range(40, 400, 3):
        picture, (truth,) = scene((BLUE, azimuth, (260, 200), 65), size=(520, 320))
        (fit,) = tracker.update(picture)
        assert fit.track_id == 1
        views.add(fit.view)
        errors.append(min(error_of(fit, truth), 40))
    assert views == set(model.views)
    assert np.mean(errors) < 6


def test_crossing_cars_keep_their_ids(model):
    tracker, ids = carshape.Tracker(model), []
    for x in range(0, 481, 10):
        picture, truths = scene((WHITE, 270, (160 + x, 205), 48), (BLUE, 90, (640 - x, 225), 55))
        fits = tracker.update(picture)
        ids.append([id_at(fits, truth) for truth in truths])
    assert ids[0] == ids[-1] and sorted(ids[0]) == [1, 2] and len(fits) == 2


@pytest.mark.parametrize("cover", [np.s_[140:310, 100:560], np.s_[:]])
def test_ten_hidden_frames_are_coasted_through(model, cover):
    tracker = carshape.Tracker(model)
    for frame in range(26):
        picture, (truth,) = scene((BLUE, 270, (230 + 6 * frame, 220), 55))
        if 10 <= frame < 20:
            picture[cover] = 110
        (fit,) = tracker.update(picture)
        assert id_at([fit], truth) == 1
        assert fit.inliers.any() == (not 10 <= frame < 20)


def test_a_cut_starts_new_tracks_and_a_new_size_does_not(model):
    tracker, first = carshape.Tracker(model), scene((BLUE, 40, (400, 220), 65))[0]
    assert [[fit.track_id for fit in tracker.update(first)] for _ in range(3)] == [[1]] * 3
    assert [fit.track_id for fit in tracker.update(cv2.resize(first, (1200, 540)))] == [1]
    second = 255 - scene(seed=4)[0]
    synthetic.paint(second, WHITE, 40, (400, 220), 65)
    assert [[fit.track_id for fit in tracker.update(second)] for _ in range(20)] == [[2]] * 20


def test_cars_that_enter_are_found_and_those_that_leave_are_dropped(model):
    tracker = carshape.Tracker(model)
    seen = [
        [fit.track_id for fit in tracker.update(scene((BLUE, 270, (x, 220), 45))[0])] for x in range(-150, 1000, 15)
    ]
    assert seen[0] == seen[-1] == [] and seen[30] == [1]
    assert {track for ids in seen for track in ids} == {1}


def noisy(image, random):
    return np.clip(image + random.normal(0, 3, image.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("azimuth", [0, 40, 180])
def test_a_still_car_stays_still_in_noise(model, azimuth):
    image, truth = synthetic.photo(1, azimuth=azimuth, hidden=True)
    tracker, random = carshape.Tracker(model, detect=False), np.random.default_rng(0)
    tracker.add(image, truth.box)
    points = np.array([tracker.update(noisy(image[..., 1], random))[0].points for _ in range(30)])
    assert np.nanmean(np.linalg.norm(np.diff(points[5:], axis=0), axis=2)) < 0.01


@pytest.mark.parametrize(("speed", "contrast"), [(0.1, 1), (0.1, 0.25), (4, 1)])
def test_a_resting_car_is_followed_when_it_moves_off(model, car, speed, contrast):
    tracker, random, offsets = carshape.Tracker(model, detect=False), np.random.default_rng(0), []
    image = np.uint8(car[0][..., 1] * contrast)
    tracker.add(image, car[1].box)
    for shift in np.clip(speed * np.arange(-10, 50), 0, 60):
        frame = cv2.warpAffine(image, np.array([[1, 0, shift], [0, 1, 0]], float), image.shape[::-1])
        offsets.append(np.nanmedian(tracker.update(noisy(frame, random))[0].points[:, 0] - car[1].points[:, 0]) - shift)
    assert np.abs(np.subtract(offsets[10:], offsets[9])).max() < 2


def test_a_resting_car_reports_a_wheel_that_is_covered(model, car):
    image, truth = car
    tracker, wheel = carshape.Tracker(model), model.names.index("left_front_wheel")
    assert all(tracker.update(image)[0].inliers[wheel] for _ in range(10))
    covered = cv2.circle(image.copy(), truth.points[wheel].astype(int).tolist(), 34, (60, 140, 60), cv2.FILLED)
    assert not tracker.update(covered)[0].inliers[wheel]


def test_a_callers_boxes_start_tracks_once(model, car):
    image, truth = car
    tracker = carshape.Tracker(model, detect=False)
    assert tracker.update(image) == []
    assert tracker.add(image, truth.box).track_id == tracker.add(image, np.add(truth.box, 4)).track_id == 1
    (fit,) = tracker.update(image)
    assert error_of(fit, truth) < 5
    with pytest.raises(ValueError, match="box"):
        tracker.add(image, (0, 0, -1, 5))


def test_traffic_keeps_its_ids_and_gets_its_speeds(model, traffic):
    camera, scenes = traffic
    tracker, owners, errors = carshape.Tracker(model, camera=camera), defaultdict(Counter), []
    for n, (image, vehicles) in enumerate(scenes):
        fits = tracker.update(image, n / 10)
        for own in (own for own in vehicles if own.truth.box[2] > 60):
            for fit in (fit for fit in fits if overlap(fit.box, own.truth.box) > 0.7):
                owners[fit.track_id][own.id] += 1
                errors += [fit.pose.speed / own.speed - 1] if fit.pose and fit.pose.speed else []
    assert len(errors) > 200 and np.median(np.abs(errors)) < 0.04
    assert all(len(seen) == 1 for seen in owners.values())
    assert len(owners) < 1.15 * len({car for seen in owners.values() for car in seen})


def test_the_callers_boxes_keep_their_order_and_their_ids(model):
    tracker, unnamed = carshape.Tracker(model), carshape.Tracker(model)
    for x in range(0, 60, 10):
        picture, truths = scene((WHITE, 270, (160 + x, 205), 48), (BLUE, 90, (640 - x, 225), 55))
        boxes = np.array([truth.box for truth in truths])
        fits = tracker.update(picture, boxes=boxes[::-1], ids=[2**40, 0])
        assert [fit.track_id for fit in fits] == [2**40, 0] and error_of(fits[1], truths[0]) < 8
        corners = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]
        assert [fit.track_id for fit in unnamed.update(picture, boxes=corners, box_format="xyxy")] == [1, 2]
    with pytest.raises(ValueError, match="ids"):
        tracker.update(picture, boxes=boxes, ids=[3, 3])


def test_cars_that_appear_in_turn_at_one_spot_get_ids_of_their_own(model):
    tracker, ids = carshape.Tracker(model), []
    for car, azimuth in (BLUE, 40), (WHITE, 40), (replace(BLUE, colour=(30, 30, 190)), 220), (WHITE, 140):
        picture, (truth,) = scene((car, azimuth, (400, 220), 55))
        ids.append([id_at([f for f in tracker.update(picture) if f.score], truth) for _ in range(8)][-1])
    assert None not in ids and len(set(ids)) == 4


def test_a_car_parked_in_the_dark_does_not_outlast_white_frames(model, car):
    tracker = carshape.Tracker(model)
    assert all(tracker.update(car[0] // 4) for _ in range(12))
    assert [tracker.update(np.full_like(car[0], 255)) for _ in range(20)][-1] == []


def test_the_limit_of_tracks_holds_and_detection_has_none(model):
    tile = cv2.resize(synthetic.photo(1, azimuth=40)[0][90:300, 90:430], (68, 42), interpolation=cv2.INTER_AREA)
    crowd, tracker = np.tile(tile, (35, 32, 1)), carshape.Tracker(model, detect=False)
    assert len(model.detect(crowd, min_size=40)) > 1050
    with pytest.raises(ValueError, match="256"):
        for n in range(257):
            tracker.add(crowd, (n % 32 * 68 + 8, n // 32 * 42 + 8, 52, 28))
