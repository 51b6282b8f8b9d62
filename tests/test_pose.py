from dataclasses import replace

import numpy as np
import pytest

from carshape import Camera, drawing, synthetic
from carshape.synthetic.road import place_car


def turn(degrees):
    return abs((degrees + 180) % 360 - 180)


def on_the_road(heading, ground=(2, 15), camera=None):
    camera, picture = camera or synthetic.road_camera(5, 17), synthetic.clutter((960, 540), np.random.default_rng(0))
    return picture, place_car(picture, camera, synthetic.Car(), np.array(ground, float), heading), camera


@pytest.mark.parametrize("azimuth", range(10, 360, 40))
def test_the_azimuth_needs_no_camera(model, azimuth):
    image, truth = synthetic.photo(azimuth, azimuth=azimuth)
    fit = model.align(image, truth.box)
    assert turn(fit.pose.azimuth - azimuth) < 10 and fit.pose.confidence > 0.5 and fit.pose.position is None
    assert np.isfinite(fit.pose.projected).all()
    assert np.nanmedian(np.linalg.norm(fit.pose.projected - fit.points, axis=1)) < 6


@pytest.mark.parametrize("distortion", [(), (-0.3, 0.1, 0, 0)])
@pytest.mark.parametrize("heading", [20, 140, 250])
def test_a_camera_gives_metres_that_agree_with_each_other(model, heading, distortion):
    image, truth, camera = on_the_road(heading, camera=replace(synthetic.road_camera(5, 17), distortion=distortion))
    pose = model.align(image, truth.box, camera=camera).pose
    assert np.linalg.norm(pose.ground - (2, 15)) < 0.07 * 15 and turn(pose.heading - heading) < 8
    np.testing.assert_allclose(camera.project(pose.points), pose.projected, atol=1e-6)
    np.testing.assert_allclose(pose.corners[:4].mean(axis=0), pose.position, atol=1e-9)
    np.testing.assert_allclose(
        (pose.corners[[0, 0, 4]] - pose.corners[[3, 1, 0]]) @ pose.rotation, np.diag(pose.size), atol=1e-9
    )
    assert (np.linalg.eigvalsh(pose.covariance) > 0).all() and pose.velocity is None
    assert model.detect(image, camera=camera)[0].pose.position == pytest.approx(pose.position, abs=0.5)


def test_the_road_narrows_the_distance(model):
    image, truth, camera = on_the_road(30)
    free, grounded = (model.align(image, truth.box, camera=c).pose for c in (replace(camera, height=None), camera))
    assert free.ground is None and np.trace(grounded.covariance) < 0.7 * np.trace(free.covariance)


def test_a_car_above_the_horizon_is_not_on_the_road(model):
    image, truth, camera = on_the_road(30)
    pose = model.align(image, truth.box, camera=replace(camera, pitch=-30)).pose
    assert pose.ground is None and np.isfinite(pose.position).all()


@pytest.mark.parametrize("seed", range(12))
def test_any_box_and_lens_give_a_finite_pose_or_none(model, seed):
    random = np.random.default_rng(seed)
    image, focal = random.integers(0, 256, (200, 300), np.uint8), np.exp(random.uniform(4.5, 9))
    camera = Camera(focal, focal, 150, 100, random.normal(0, 0.2, 4), height=3, pitch=random.uniform(-20, 80))
    pose = model.align(image, (*random.uniform(0, 150, 2), *np.exp(random.uniform(1, 7, 2))), camera=camera).pose
    assert pose is None or (np.isfinite(np.r_[pose.azimuth, pose.position, pose.size]).all() and pose.position[2] > 0)


def test_the_3d_box_is_drawn_at_its_corners(model):
    image, truth, camera = on_the_road(30)
    fit = model.align(image, truth.box, camera=camera)
    changed = (drawing.draw_traffic(image, [fit], camera) != image).any(axis=2)
    assert all(changed[y - 1 : y + 2, x - 1 : x + 2].any() for x, y in fit.pose.projected_corners.round().astype(int))
