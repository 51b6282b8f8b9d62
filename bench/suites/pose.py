"""3D poses on KITTI beside two baselines, and calibration."""

from argparse import Namespace
from functools import partial
from typing import Any

import cv2
import numpy as np

import carshape
from carshape._arguments import Floats
from suites.common import RoadSet, table

_USUAL_SIZE = (3.9, 1.63, 1.53)  # the baselines' car
Entry = dict[str, Any]


def fits_of(model: carshape.Model, road: RoadSet) -> list[tuple[Entry, carshape.Fit]]:
    cars = [
        own for own in road.labels["annotations"] if own["category_id"] == 1 and not own["iscrowd"] and not own["van"]
    ]
    return [
        (car, model.align(road.images[car["image_id"]], car["start_box"], camera=road.cameras[car["image_id"]]))
        for car in cars
    ]


def ours(fit: carshape.Fit, *_: object) -> Entry | None:
    return fit.pose and {"position": fit.pose.position, "rotation_y": fit.pose.rotation_y, "size": fit.pose.size}


def _pnp(mean: Floats, fit: carshape.Fit, camera: carshape.Camera, _: Entry) -> Entry | None:
    placed, matrix = (
        np.isfinite(fit.points[:, 0]),
        np.array([(camera.fx, 0, camera.cx), (0, camera.fy, camera.cy), (0, 0, 1)]),
    )
    solved, turn, position = cv2.solvePnP(mean[placed], fit.points[placed], matrix, None, flags=cv2.SOLVEPNP_SQPNP)
    forward = cv2.Rodrigues(turn)[0][:, 0]
    return (
        {"position": position.ravel(), "rotation_y": np.arctan2(-forward[2], forward[0]), "size": _USUAL_SIZE}
        if solved
        else None
    )


def _from_height(_: carshape.Fit, camera: carshape.Camera, car: Entry) -> Entry:
    x, y, width, height = car["start_box"]
    ray = np.array([(x + width / 2 - camera.cx) / camera.fx, (y + height - camera.cy) / camera.fy, 1])
    depth = camera.fy * _USUAL_SIZE[2] / height + _USUAL_SIZE[0] / 2  # the box's height is that of the near end
    return {"position": depth * ray, "rotation_y": -np.pi / 2, "size": _USUAL_SIZE}


def row_of(road: RoadSet, fits: list[tuple[Entry, carshape.Fit]], solve: Any) -> list[str]:
    figures = road.score(
        "pose",
        [own | {"id": car["id"]} for car, fit in fits if (own := solve(fit, road.cameras[car["image_id"]], car))],
    )
    middle = figures["moderate"]
    return [
        ", ".join(f"{own['orientation']:.3f}" for own in figures.values()),
        f"{middle['heading']:.2f}°",
        f"{middle['range']:.1%}",
        f"{middle['size']:.1%}",
    ]


def honesty(road: RoadSet, fits: list[tuple[Entry, carshape.Fit]]) -> list[list[str]]:
    hard = [(car, fit.pose) for car, fit in fits if fit.pose and road.scorer["within"](car, "hard")]
    turned = np.array([np.cos(pose.rotation_y - car["rotation_y"]) < np.cos(np.radians(30)) for car, pose in hard])
    sure = np.array([pose.confidence >= 0.9 for _, pose in hard])
    distances = [
        (miss := pose.position - car["position"]) @ np.linalg.solve(pose.covariance, miss) for car, pose in hard
    ]
    return [
        ["Hard cars with `confidence` from 0.9", f"{sure.mean():.1%}"],
        ["Of those, over 30° off", f"{turned[sure].mean():.1%}"],
        ["Hard cars inside the 90% ellipsoid of `covariance`", f"{np.mean(np.less(distances, 6.251)):.1%}"],
    ]


def run(options: Namespace) -> None:
    model, road = carshape.load(options.model), RoadSet(options, "kitti_test")
    fits = fits_of(model, road)
    solvers = {
        "carshape": ours,
        "`cv2.solvePnP`, same landmarks, mean car": partial(_pnp, model.mean_shape()),
        "The box's height": _from_height,
    }
    header = ["", "`orientation`: easy, moderate, hard", "`heading`", "`range`", "`size`"]
    table("Poses on kitti_test", header, [[name, *row_of(road, fits, solve)] for name, solve in solvers.items()])

    catalogue = carshape.read_dataset(options.data / "cars/catalogue.json")
    poses = [(model.align(item.photo.read(), item.start_box).pose, 90 - item.azimuth) for item in catalogue]
    misses = [pose.azimuth - truth if pose else 180 for pose, truth in poses]
    camera = carshape.calibrate(model, road.images.values())
    rows = [
        *honesty(road, fits),
        [
            "Azimuth with no camera, median on catalogue",
            f"{np.median(np.abs((np.array(misses) + 180) % 360 - 180)):.2f}°",
        ],
        [
            "`calibrate` on kitti_test: focal length (true: 722)",
            f"{camera.fx:.0f} ± {camera.deviations['focal']:.0f} px",
        ],
        ["Height (true: 1.65)", f"{camera.height:.2f} ± {camera.deviations['height']:.2f} m"],
    ]
    table("Confidence, azimuth and calibration", ["", "Measured"], rows)
