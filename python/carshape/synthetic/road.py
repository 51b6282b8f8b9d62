"""Traffic on a straight road under a raised camera, with every car's true place and speed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from carshape._arguments import Floats, Image
from carshape._opencv import cv2
from carshape.camera import Camera
from carshape.synthetic.car import Car
from carshape.synthetic.scenes import Truth, grain, paint_through

_LANE, _NEAREST, _FARTHEST = 3.5, 4, 90  # metres


@dataclass(frozen=True, eq=False)
class Vehicle:
    id: int
    truth: Truth
    position: Floats
    """The middle of its footprint, in the camera's frame."""
    ground: Floats
    heading: float
    speed: float


def road_camera(height: float = 7, pitch: float = 16, size: tuple[int, int] = (960, 540)) -> Camera:
    return Camera(
        0.95 * size[0],
        0.95 * size[0],
        (size[0] - 1) / 2,
        (size[1] - 1) / 2,
        height=height,
        pitch=pitch,
        image_size=size,
    )


def place_car(picture: Image, camera: Camera, car: Car, ground: Floats, heading: float) -> Truth:
    """Paints a car on the camera's road. `heading` is in degrees: 0 away from the camera, 90 to the right."""
    sine, cosine = np.sin(np.radians(heading)), np.cos(np.radians(heading))
    road_from_car, foot = (
        np.array([(sine, -cosine, 0), (cosine, sine, 0), (0, 0, 1)]),
        np.r_[ground, -(camera.height or 0)],
    )
    axes = camera.road_axes

    def project(points: Floats) -> Floats:
        return camera.project((points.reshape(-1, 3) @ road_from_car.T + foot) @ axes).reshape(*points.shape[:-1], 2)

    return paint_through(picture, car, project, -foot @ road_from_car, float(camera.fx / np.linalg.norm(foot)))


def _street(camera: Camera, along: Floats, origin: Floats, random: np.random.Generator) -> Image:
    width, height = camera.image_size or (round(2 * camera.cx + 1), round(2 * camera.cy + 1))
    pixels = np.mgrid[: 2 * height, : 2 * width][::-1].reshape(2, -1).T / 2 - 0.25
    places = (camera.to_road(pixels) - origin).reshape(2 * height, 2 * width, 2)
    forward, aside = places @ along, np.abs(places @ (along[1], -along[0]))
    picture = np.where(np.isnan(aside)[..., None], (230, 205, 170), np.array((70, 125, 85))).astype(np.uint8)
    picture[aside < 2 * _LANE + 2.5] = 160
    picture[aside < 2 * _LANE + 0.5] = random.integers(95, 130)
    dashes = (np.abs(aside - _LANE) < 0.07) & (np.nan_to_num(forward) % 9 < 3)
    picture[dashes | (np.abs(aside - 2 * _LANE) < 0.07) | (np.abs(aside - 0.14) < 0.06)] = 220
    small = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(
        np.clip(small + grain((width, height), 25, 4, random) + grain((width, height), 2, 3, random), 0, 255), np.uint8
    )


def traffic(
    frames: int, camera: Camera | None = None, *, rate: float = 15, seed: int = 0
) -> Iterator[tuple[Image, list[Vehicle]]]:
    """Four lanes, two each way, at a slant to the camera. Frame n is at n / `rate` seconds."""
    camera, random = camera or road_camera(), np.random.default_rng(seed)
    if camera.height is None:
        raise ValueError("the camera needs a height")
    slant = random.uniform(18, 30)
    along, origin = (
        np.array([np.sin(np.radians(slant)), np.cos(np.radians(slant))]),
        np.array([-1.0, 2.6 * camera.height]),
    )
    street, cars = _street(camera, along, origin, random), []
    for lane in (-1.5, -0.5, 0.5, 1.5):
        velocity, start = np.sign(lane) * random.uniform(8, 20), origin + lane * _LANE * np.array([along[1], -along[0]])
        length = 2 * _FARTHEST + abs(velocity) * frames / rate
        for behind in np.cumsum(random.uniform(16, 42, int(length / 16))):
            cars.append((Car.random(random), start + np.sign(lane) * (_FARTHEST - behind) * along, velocity))
    for frame in range(frames):
        picture, vehicles = street.copy(), []
        places = [start + velocity * frame / rate * along for _, start, velocity in cars]
        for n in np.argsort([-np.linalg.norm(place) for place in places]).tolist():
            (car, _, velocity), position = cars[n], np.r_[places[n], -camera.height] @ camera.road_axes
            if (
                _NEAREST < position[2] < _FARTHEST
                and np.abs(position[:2] / position[2]).max() < 1.5 * camera.cx / camera.fx + 0.2
            ):
                heading = slant + (180 if velocity < 0 else 0)
                vehicles.append(
                    Vehicle(
                        n,
                        place_car(picture, camera, car, places[n], heading),
                        position,
                        places[n],
                        heading,
                        abs(velocity),
                    )
                )
        yield picture, vehicles
