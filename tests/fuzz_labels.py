"""Fuzzing the label and camera readers: pip install atheris; python tests/fuzz_labels.py -max_total_time=600"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["carshape"]):
    from carshape import Camera, camera_files  # noqa: F401
    from carshape.datasets import read_dataset
    from carshape.errors import CameraError, DatasetError

import writers

FOLDER = Path(tempfile.mkdtemp())
TARGETS = [(writers.write(w, FOLDER / w.__name__),) * 2 for w in writers.ALL]
TARGETS.append((FOLDER / "yolo/labels/train/a.txt", FOLDER / "yolo/data.yaml"))
CAMERAS = {
    "camera.json": '{"fx": 900, "fy": 900, "cx": 480, "cy": 270, "height": 6, "image_size": [960, 540]}',
    "camera.yaml": "image_width: 960\nimage_height: 540\ncamera_matrix:\n  data: [900, 0, 480, 0, 900, 270, 0, 0, 1]\n",
    "camera.xml": "<s><camera_matrix><data>900 0 480 0 900 270 0 0 1</data></camera_matrix><D>0.1 0 0 0</D></s>",
}
for name, text in CAMERAS.items():
    (FOLDER / name).write_text(text)
    TARGETS.append((FOLDER / name, None))
CLEAN = [file.read_bytes() for file, _ in TARGETS]


def read(content):
    """The first byte picks the file to replace."""
    number = sum(content[:1]) % len(TARGETS)
    file, labels = TARGETS[number]
    file.write_bytes(content[1:])
    with contextlib.suppress(DatasetError, CameraError):
        if labels:
            read_dataset(labels).check_images()
        else:
            Camera.load(file).project([(1, 2, 9)])
    file.write_bytes(CLEAN[number])


(FOLDER / "corpus").mkdir()
for number, content in enumerate(CLEAN):
    (FOLDER / "corpus" / str(number)).write_bytes(bytes([number]) + content)
atheris.Setup([*sys.argv, str(FOLDER / "corpus")], read)
atheris.Fuzz()
