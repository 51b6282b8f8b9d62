"""Coverage-guided fuzzing of the label readers: pip install atheris; python tests/fuzz_labels.py -max_total_time=600"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["carshape"]):
    from carshape.datasets import read_dataset
    from carshape.errors import DatasetError

import writers

FOLDER = Path(tempfile.mkdtemp())
TARGETS = [
    (writers.write(w, FOLDER / w.__name__),) * 2
    for w in (writers.coco, writers.yolo, writers.cvat, writers.dlib, writers.pts)
]
TARGETS.append((FOLDER / "yolo/labels/train/a.txt", FOLDER / "yolo/data.yaml"))
CLEAN = [file.read_bytes() for file, _ in TARGETS]


def read(content):
    """The first byte picks the file to replace."""
    number = sum(content[:1]) % len(TARGETS)
    file, labels = TARGETS[number]
    file.write_bytes(content[1:])
    with contextlib.suppress(DatasetError):
        read_dataset(labels).check_images()
    file.write_bytes(CLEAN[number])


(FOLDER / "corpus").mkdir()
for number, content in enumerate(CLEAN):
    (FOLDER / "corpus" / str(number)).write_bytes(bytes([number]) + content)
atheris.Setup([*sys.argv, str(FOLDER / "corpus")], read)
atheris.Fuzz()
