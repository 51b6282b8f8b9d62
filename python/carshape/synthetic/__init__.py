"""Synthetic cars whose landmarks are known exactly: shaded ones for demos and tests, wire frames for edge search."""

from carshape.synthetic.car import NAMES, Car
from carshape.synthetic.road import Vehicle, place_car, road_camera, traffic
from carshape.synthetic.scenes import Truth, clutter, dataset, drive, hide, paint, photo

__all__ = [
    "NAMES",
    "Car",
    "Truth",
    "Vehicle",
    "clutter",
    "dataset",
    "drive",
    "hide",
    "paint",
    "photo",
    "place_car",
    "road_camera",
    "traffic",
]
