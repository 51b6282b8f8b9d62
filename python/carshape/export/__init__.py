"""Fits as files that other tools read. Labels written here are model-labelled: correct them before trusting them."""

from carshape.export.labels import write_coco_labels, write_kitti, write_labelme, write_yolo
from carshape.export.results import PhotoFits, coco_result, write_coco_results, write_csv

__all__ = [
    "PhotoFits",
    "coco_result",
    "write_coco_labels",
    "write_coco_results",
    "write_csv",
    "write_kitti",
    "write_labelme",
    "write_yolo",
]
