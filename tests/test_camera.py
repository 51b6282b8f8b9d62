import json
import pickle

import cv2
import numpy as np
import pytest

import carshape
from carshape import Camera, CameraError, synthetic

MATRIX = np.array([(900, 0, 470.0), (0, 910, 280), (0, 0, 1)])
DISTORTION = (-0.25, 0.08, 0.001, -0.002, 0.01)
LENS = Camera(900, 910, 470, 280, DISTORTION, image_size=(960, 540))


@pytest.mark.parametrize("distortion", [(), DISTORTION, (*DISTORTION, 0.02, 0.01, 0, 0.002, 0, 0.001, 0)])
def test_projection_is_opencvs_and_the_road_inverts_it(distortion):
    camera = Camera(900, 910, 470, 280, distortion, height=6, pitch=20, roll=3)
    points = np.random.default_rng(0).uniform((-4, -2, 9), (4, 2, 30), (50, 3))
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), MATRIX, np.array(distortion or [0.0] * 4))[0]
    np.testing.assert_allclose(camera.project(points), expected[:, 0], atol=1e-8)
    places = points[:, [0, 2]]
    np.testing.assert_allclose(camera.to_road(camera.road_to_image(places)), places, atol=1e-6)
    assert np.isnan(camera.project([(0, 0, -1)])).all() and np.isnan(camera.to_road([(470, -100)])).all()


def test_the_middle_pixel_meets_the_road_where_the_pitch_says():
    np.testing.assert_allclose(
        Camera(900, 900, 480, 270, height=6, pitch=45).to_road([(480, 270)]), [(0, 6)], atol=1e-9
    )


@pytest.mark.parametrize("name", ["lens.yaml", "lens.xml", "lens.json"])
def test_opencvs_files_are_read(tmp_path, name):
    storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
    for key, value in {"image_width": 960, "image_height": 540, "camera_matrix": MATRIX}.items():
        storage.write(key, value)
    storage.write("distortion_coefficients", np.array([DISTORTION]))
    storage.release()
    assert Camera.load(tmp_path / name) == LENS


def test_ros_files_and_our_own_are_read(tmp_path):
    ros = (
        f"image_width: 960\nimage_height: 540\ncamera_matrix:\n  rows: 3\n  data: {MATRIX.ravel().tolist()}\n"
        f"distortion_model: plumb_bob\ndistortion_coefficients:\n  data: {list(DISTORTION)}\n"
    )
    (tmp_path / "ros.yaml").write_text(ros, "utf-8-sig")
    LENS.save(tmp_path / "own.json")
    assert Camera.load(tmp_path / "ros.yaml") == Camera.load(tmp_path / "own.json") == LENS
    assert pickle.loads(pickle.dumps(LENS)) == LENS
    (tmp_path / "ros.yaml").write_text(ros.replace("plumb_bob", "equidistant"))
    with pytest.raises(CameraError, match="fisheye"):
        Camera.load(tmp_path / "ros.yaml")


@pytest.mark.parametrize(
    "change", [{"fx": 0}, {"fy": float("nan")}, {"height": -2}, {"pitch": 200}, {"fx": "wide"}, {"zoom": 2}]
)
def test_absurd_cameras_are_refused(tmp_path, change):
    (tmp_path / "c.json").write_text(json.dumps({"fx": 900, "fy": 900, "cx": 480, "cy": 270} | change))
    with pytest.raises(CameraError, match=r"c\.json"):
        Camera.load(tmp_path / "c.json")


def test_a_camera_is_scaled_to_a_resized_image_and_refused_for_another(model):
    half = LENS.for_image(480, 270)
    np.testing.assert_allclose(half.project([(1, 1, 9)]) + 0.5, (LENS.project([(1, 1, 9)]) + 0.5) / 2)
    with pytest.raises(ValueError, match="camera"):
        model.detect(np.zeros((540, 540), np.uint8), camera=LENS)


def test_a_camera_is_found_from_its_traffic(model, traffic):
    truth, scenes = traffic
    found = carshape.calibrate(model, (image for image, _ in scenes))
    assert found.fx == pytest.approx(truth.fx, rel=0.12) and found.height == pytest.approx(truth.height, rel=0.1)
    assert found.pitch == pytest.approx(truth.pitch, abs=2.5) and abs(found.roll) < 1.5
    held = carshape.calibrate(model, (image for image, _ in scenes[::2]), focal=truth.fx, height=truth.height)
    assert (held.fx, held.height, held.deviations["focal"]) == (truth.fx, truth.height, 0)
    assert held.pitch == pytest.approx(truth.pitch, abs=1)


def test_too_few_cars_give_no_camera(model):
    with pytest.raises(CameraError, match="at least 8"):
        carshape.calibrate(model, [synthetic.photo(0)[0]] * 20)
