"""The public parts beside their peers."""

import runpy
import subprocess
import sys
import tempfile
import venv
from argparse import Namespace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

import carshape
from carshape import forest, hog, pgh
from carshape.synthetic import wireframe
from suites.common import BUILD, cases, duration, medians, table

ROOT = Path(__file__).resolve().parents[2]
OPENCV_HOG = """
import sys, timeit, cv2, numpy
cv2.setNumThreads(1)
image, hog = numpy.load(sys.argv[1]), cv2.HOGDescriptor((640, 480), (16, 16), (8, 8), (8, 8), 9)
print(numpy.median(timeit.repeat(lambda: hog.compute(image), number=1, repeat=200)))
"""
START_UP = (
    "import numpy, time; t = time.perf_counter(); import carshape; carshape.load(); print(time.perf_counter() - t)"
)


def _opencv_hog(image: np.ndarray) -> float:
    """OpenCV's HOG is in its contrib package, which would overwrite ours, so it gets an environment of its own."""
    folder = BUILD / "opencv-contrib"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "opencv-contrib-python-headless"], check=True)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, image)
        return float(subprocess.check_output([folder / "bin/python", "-c", OPENCV_HOG, file.name]))


def _row(name: str, peer: str, ours: float, theirs: float) -> list[object]:
    return [name, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}"]


def run(options: Namespace) -> None:
    model, photos, random = (
        carshape.load(options.model),
        cases(options.data / "cars/photos.json"),
        np.random.default_rng(0),
    )
    image = cv2.resize(photos[0].grey, (640, 480))
    theirs = _opencv_hog(image)
    rows = [_row("HOG blocks, 640 x 480", "OpenCV", medians({"": [partial(hog.blocks, image)] * 30})[""], theirs)]

    view = "half_front_left"
    own, landmarks = [case for case in photos if case.item.view == view], model.landmarks(view)
    descriptors, labels = forest.landmark_samples([c.grey for c in own], [c.item.points[landmarks] for c in own])
    ours = forest.grow(descriptors, labels, trees=24, depth=10)
    trees = ExtraTreesClassifier(
        24, max_depth=10, max_features=1, bootstrap=True, max_samples=5000, random_state=0
    ).fit(descriptors, labels)
    times = medians(
        {
            "ours": [partial(ours.posteriors, descriptors)],
            "peer": [partial(trees.predict_proba, descriptors.astype(np.float32))],
        }
    )
    rows.append(
        _row(f"Forest posteriors, {len(labels)} samples, 24 trees of depth 10", "scikit-learn", *times.values())
    )

    shapes = model.shape_model(view)
    seen = (
        shapes.mean
        + random.normal(0, 1.5, (200, 14, 2))
        + (random.uniform(size=(200, 14, 1)) < 0.29) * random.normal(0, 30, (200, 14, 2))
    )
    times = medians(
        {
            "one": [partial(shapes.fit, points, noise=1.5) for points in seen],
            "batch": [partial(shapes.fit_many, seen, noise=1.5, threads=1)],
        }
    )
    rows.append(["RANSAC shape fit, 14 points, 57 subsets", duration(times["one"]), "", "", ""])
    rows.append(["The same, for each of a batch", duration(times["batch"] / len(seen)), "", "", ""])

    oracle = runpy.run_path(str(ROOT / "tests/oracles.py"))["pgh_histograms"]
    wires = pgh.train(
        [wireframe.hatchback(random) for _ in range(50)], wireframe.EDGES, binning=pgh.PAPER, labels="summed"
    )
    scenes = {
        count: [wireframe.clutter(random, count, 512 * (count / 300) ** 0.5) for _ in range(5)]
        for count in (300, 3000, 30000)
    }
    times = medians(
        {n: [partial(wires.label, scene) for scene in own] for n, own in scenes.items()}
        | {"peer": [partial(oracle, scenes[300][0], pgh.PAPER, 50)]}
    )
    rows.append(
        _row("PGH: build and label 300 segments against 23 edges", "NumPy, building only", times[300], times["peer"])
    )
    rows += [
        [f"The same for {count:,} segments at the same density", duration(times[count]), "", "", ""]
        for count in (3000, 30000)
    ]

    many = partial(model.align_many, [c.grey for c in photos] * 8, [c.item.start_box for c in photos] * 8)
    times = medians({"two": [partial(many, threads=2)], "one": [partial(many, threads=1)]})
    rows.append(_row(f"`align_many`, {8 * len(photos)} cars, 2 threads", "1 thread", *times.values()))
    start_up = np.median([float(subprocess.check_output([sys.executable, "-c", START_UP])) for _ in range(9)])
    rows.append(["`import carshape` and `load()`, beyond NumPy", duration(start_up), "", "", ""])
    table("Parts, from Python", ["", "Time", "Peer", "Its time", "Speed-up"], rows)
