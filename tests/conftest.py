import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import carshape
from carshape import synthetic

ROOT = Path(__file__).resolve().parents[1]
KITE_NAMES = ["nose", "left_wing", "right_wing", "tail", "spot"]


def error_of(fit, truth):
    return np.nanmean(np.linalg.norm(fit.points - truth.points, axis=1)) * 282 / np.hypot(*truth.box[2:])


def run(*arguments, check=True, **options):
    """The command line, in a process of its own."""
    done = subprocess.run(
        [sys.executable, "-m", "carshape", *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 0 or not check, done.stderr
    return done


def kites(count, seed=0, turn=0.15):
    """Pictures of an object that is not a car, and its five landmarks."""
    random = np.random.default_rng(seed)
    images, shapes = [], []
    for _ in range(count):
        image = cv2.resize(random.integers(60, 140, (12, 14, 3), np.uint8), (280, 240), interpolation=cv2.INTER_CUBIC)
        outline = np.array([-70j, -55 - 15j, 55 - 15j, 75j, 10j]) + random.normal(0, 4, (5, 2)) @ [1, 1j]
        placed = outline * random.uniform(0.8, 1.1) * np.exp(1j * random.uniform(-turn, turn)) + 140 + 120j
        points = np.c_[placed.real, placed.imag]
        cv2.fillPoly(image, [np.int32(np.round(points[[0, 1, 3, 2]] * 16))], (225, 225, 225), cv2.LINE_AA, 4)
        cv2.circle(image, np.round(points[4] * 16).astype(int).tolist(), 7 * 16, (20, 20, 20), -1, cv2.LINE_AA, 4)
        images.append(image)
        shapes.append(points)
    return images, np.array(shapes)


@pytest.fixture(scope="session")
def model():
    return carshape.load()


@pytest.fixture(scope="session")
def car():
    image, truth = synthetic.photo(1, azimuth=40)
    image.flags.writeable = False
    return image, truth


@pytest.fixture(scope="session")
def traffic():
    """A camera, and twelve seconds under it at ten frames a second."""
    camera = synthetic.road_camera(6, 17)
    return camera, list(synthetic.traffic(120, camera, rate=10, seed=7))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real data is not beside the project")
    return folder


@pytest.fixture
def write_kites(tmp_path):
    """Writes twenty photos and labels.json, with the given landmark names."""

    def write(names):
        images, points = kites(20)
        for n, image in enumerate(images):
            cv2.imwrite(str(tmp_path / f"{n}.png"), image)
        labels = {
            "categories": [{"id": 1, "name": "kite", "keypoints": names}],
            "images": [{"id": n, "file_name": f"{n}.png"} for n in range(20)],
            "annotations": [
                {"id": n, "image_id": n, "category_id": 1, "keypoints": np.c_[p, [2] * 5].ravel().tolist()}
                for n, p in enumerate(points)
            ],
        }
        (tmp_path / "labels.json").write_text(json.dumps(labels))

    return write
