"""The cost of training the bundled model, and the errors that it reaches."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import carshape
from suites.alignment import SETS
from suites.common import duration, table

_TRAINING_SETS = "cars/train", "cars/street_train", "road/dash_train", "road/city_train", "road/kitti_train"


def run(options: Namespace) -> None:
    labels = [options.data / f"{name}.json" for name in _TRAINING_SETS]
    with tempfile.TemporaryDirectory() as folder:
        path, began = Path(folder) / "car.model", time.perf_counter()
        command = [sys.executable, "-m", "carshape", "train", *labels, "-o", path]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        usage = os.wait4(child.pid, 0)[2]  # of this child alone
        took, model = time.perf_counter() - began, carshape.load(path)
    errors = [carshape.evaluate(model, carshape.read_dataset(options.data / f"cars/{name}.json")).mean for name in SETS]
    table(
        f"Default training, on {os.cpu_count()} cores",
        [*SETS, "Time", "Peak memory"],
        [[*errors, duration(took), f"{usage.ru_maxrss / 1e6:.1f} GB"]],
    )
