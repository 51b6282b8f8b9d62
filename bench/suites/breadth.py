"""Every interface on small and large inputs."""

import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import carshape
from carshape import synthetic
from suites.common import cases, duration, medians, seconds, table


def _sizes(model: carshape.Model) -> None:
    image, truth = synthetic.photo(0, azimuth=40)
    inputs = {}
    for width in (60, 250, 3000):
        scale = width / truth.box[2]
        inputs[f"A {width} px car"] = (
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
            np.multiply(truth.box, scale),
        )
    small, box = inputs["A 250 px car"]
    inputs["The 250 px car in 24 megapixels"] = (
        cv2.copyMakeBorder(small, 0, 4000 - len(small), 0, 6000 - small.shape[1], cv2.BORDER_CONSTANT),
        box,
    )
    inputs["A 1 x 1 image"] = image[:1, :1].copy(), (0, 0, 1, 1)
    rows = []
    for name, (colour, box) in inputs.items():
        grey, align = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), partial(model.align, box=box, view=truth.view)
        calls = {
            "grey": [partial(align, grey)] * 20,
            "colour": [partial(align, colour)] * 20,
            "detect": [partial(model.detect, colour)],
            "draw": [partial(carshape.draw, colour, align(grey))],
        }
        rows.append([name, *map(duration, medians(calls, 3).values())])
    table("Sizes", ["", "`align`, grey", "`align`, colour", "`detect`, colour", "`draw`"], rows)


def _commands(options: Namespace, model: carshape.Model) -> None:
    photos, labels = cases(options.data / "cars/photos.json"), options.data / "cars/photos.json"
    many = (photos * 21)[:5000]
    rows = [
        [
            "`align_many`, 5,000 cars",
            seconds(partial(model.align_many, [c.grey for c in many], [c.item.start_box for c in many])),
        ],
        ["`read_dataset`, 2,609 cars", seconds(partial(carshape.read_dataset, options.data / "cars/train.json"))],
    ]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "many").mkdir()
        for n, case in enumerate(many):
            (Path(folder) / f"many/{n}.jpg").symlink_to(case.item.image_path.resolve())
        commands = {
            "`carshape align`, one photo": ["align", "many/0.jpg"],
            "`carshape align`, 5,000 photos, with pictures": ["align", "many", "--json", "all.json"],
            "`carshape track`, 38 frames of 1280 x 720, with video": [
                "track",
                options.data.resolve() / "video/highway.mp4",
            ],
            "`carshape evaluate --report`, 241 cars": ["evaluate", labels.resolve(), "--report", "report.html"],
            "`carshape info`, 241 cars": ["info", labels.resolve()],
            "`carshape demo`": ["demo"],
        }
        for name, arguments in commands.items():
            rows.append(
                [
                    name,
                    seconds(
                        partial(
                            subprocess.run,
                            [sys.executable, "-m", "carshape", *arguments],
                            cwd=folder,
                            check=True,
                            capture_output=True,
                        )
                    ),
                ]
            )
    table("Whole jobs, on every core", ["", "Time"], [[name, duration(value)] for name, value in rows])


def run(options: Namespace) -> None:
    model = carshape.load(options.model)
    _sizes(model)
    _commands(options, model)
