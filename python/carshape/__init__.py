"""Find a car's landmarks in photos and video, even when part of it is hidden."""

import importlib
from typing import TYPE_CHECKING

from carshape._core import cpu_level
from carshape.camera import Camera, calibrate
from carshape.errors import CameraError, DatasetError, Error, ImageError, ModelError
from carshape.fit import Fit, Pose
from carshape.model import Model, load
from carshape.tracker import Tracker

if TYPE_CHECKING:
    from carshape import drawing, export, forest, hog, interop, pgh, shape, synthetic
    from carshape.datasets import Dataset, read_dataset
    from carshape.drawing import draw
    from carshape.evaluation import Report, evaluate
    from carshape.images import read_image
    from carshape.training import train

__all__ = [
    "Camera",
    "CameraError",
    "Dataset",
    "DatasetError",
    "Error",
    "Fit",
    "ImageError",
    "Model",
    "ModelError",
    "Pose",
    "Report",
    "Tracker",
    "calibrate",
    "cpu_level",
    "draw",
    "drawing",
    "evaluate",
    "export",
    "forest",
    "hog",
    "interop",
    "load",
    "pgh",
    "read_dataset",
    "read_image",
    "shape",
    "synthetic",
    "train",
]

# Imported on first use, so that a program that only aligns starts quickly.
_HOMES = {
    "Dataset": "datasets",
    "read_dataset": "datasets",
    "draw": "drawing",
    "Report": "evaluation",
    "evaluate": "evaluation",
    "read_image": "images",
    "train": "training",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'carshape' has no attribute {name!r}")
    module = importlib.import_module(f"carshape.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module


def __dir__() -> list[str]:
    return __all__
