"""Synthetic cars whose landmarks are known exactly: shaded ones for demos and tests, wire frames for edge search."""

from carshape.synthetic.car import NAMES, Car
from carshape.synthetic.scenes import Truth, clutter, dataset, drive, hide, paint, photo

__all__ = ["NAMES", "Car", "Truth", "clutter", "dataset", "drive", "hide", "paint", "photo"]
