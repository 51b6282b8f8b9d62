"""Shaded cars in clutter: single photos, data sets and clips."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from carshape._arguments import Box, Flags, Floats, Image, bounds
from carshape._opencv import cv2
from carshape.datasets import Dataset
from carshape.synthetic.camera import Camera
from carshape.synthetic.car import NAMES, Car

_SIDE = (
    "front_wheel",
    "rear_wheel",
    "front_ground",
    "rear_ground",
    "mirror",
    "pillar_top",
    "sill_front",
    "sill_middle",
)
_SUPERSAMPLING, _BITS = 3, 4
_SUN = np.array([0.3, 0.35, 0.89])


@dataclass(frozen=True, eq=False)
class Truth:
    points: Floats
    """In the order of NAMES; NaN for the landmarks that the view lacks."""
    hidden: Flags
    box: Box
    view: str


def _view(azimuth: float) -> tuple[str, list[str]]:
    """The view's name, and its landmarks."""
    side, angle = "left" if azimuth % 360 < 180 else "right", abs((azimuth + 180) % 360 - 180)
    end = ("headlight", "windscreen") if angle < 90 else ("taillight", "rear_window")
    ends = [name for name in NAMES if any(part in name for part in end)]
    if not 12 < angle < 168:
        return "front" if angle < 90 else "back", [*ends, "left_mirror", "right_mirror"]
    near = [f"{side}_{part}" for part in _SIDE]
    if 68 < angle < 112:
        return f"profile_{side}", [*near, f"{side}_headlight", f"{side}_taillight"]
    return f"half_{'front' if angle < 90 else 'back'}_{side}", near + ends


def _fill(picture: Image, polygons: Floats, colours: Floats) -> None:
    for polygon, colour in zip(np.round(polygons * 2**_BITS).astype(np.int32), colours.tolist(), strict=True):
        cv2.fillPoly(picture, [polygon], colour, cv2.LINE_8, _BITS)


def paint(
    picture: Image, car: Car, azimuth: float, centre: tuple[float, float], scale: float = 65, elevation: float = 8
) -> Truth:
    """Paints a car into a BGR picture. `azimuth` is 0 for its front and 90 for its left; `scale` is in px a metre."""
    camera = Camera(azimuth, elevation, 9, scale, centre)
    return paint_through(picture, car, camera.project, camera.position, scale)


def paint_through(picture: Image, car: Car, project: Callable[[Floats], Floats], viewer: Floats, scale: float) -> Truth:
    """`project` takes points of the car's frame to pixels, for a camera that stands at `viewer` in that frame."""
    azimuth = round(float(np.degrees(np.arctan2(viewer[1], viewer[0]))), 6)
    flip = (1, 1 if azimuth % 360 < 180 else -1, 1)
    box = bounds(project(np.concatenate([layer.corners.reshape(-1, 3) for layer in car.layers]) * flip))
    first = np.clip(np.array(box[:2]) - 0.5 * scale, 0, picture.shape[1::-1]).astype(int)
    end = np.clip(np.add(box[:2], box[2:]) + 0.5 * scale, 0, picture.shape[1::-1]).astype(int)
    region = picture[first[1] : end[1], first[0] : end[0]]
    if region.size:

        def place(points: Floats) -> Floats:
            return np.asarray((project(points * flip) - first + 0.5) * _SUPERSAMPLING - 0.5)

        light = np.full(region.shape, 255, np.uint8)
        ground = np.array([(1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)]) * (car.half_length, car.half_width + 0.1, 0)
        _fill(light, place(ground[None]) / _SUPERSAMPLING, np.full((1, 3), 60))
        shaded = cv2.multiply(region, cv2.GaussianBlur(light, (0, 0), 0.05 * scale), scale=1 / 255)
        large = np.asarray(
            cv2.resize(shaded, None, fx=_SUPERSAMPLING, fy=_SUPERSAMPLING, interpolation=cv2.INTER_NEAREST), np.uint8
        )
        for layer in car.layers:
            normals, sight = layer.normals, viewer * flip - layer.centres
            facing = (normals * sight).sum(axis=1) / np.linalg.norm(sight, axis=1)
            sky = layer.gloss * np.clip(2.5 * normals[:, 2] * facing + 0.25 * normals[:, 2], 0, 0.8)[:, None]
            colours = (1 - sky) * np.outer(0.72 + 0.4 * normals @ _SUN, layer.colour) + 245 * sky
            _fill(large, place(layer.corners[facing > 0]), colours[facing > 0])
        region[:] = cv2.resize(large, region.shape[1::-1], interpolation=cv2.INTER_AREA)
    view, shown = _view(azimuth)
    return Truth(
        np.where(np.isin(NAMES, shown)[:, None], project(car.landmarks), np.nan),
        np.zeros(len(NAMES), bool),
        box,
        view,
    )


def grain(size: tuple[int, int], coarseness: float, strength: float, random: np.random.Generator) -> Floats:
    noise = random.normal(0, strength, (int(size[1] / coarseness) + 2, int(size[0] / coarseness) + 2)).astype(
        np.float32
    )
    return np.asarray(cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC), np.float32)[..., None]


def clutter(size: tuple[int, int], random: np.random.Generator) -> Image:
    """A street of (width, height): buildings, trees, posts and road markings."""
    width, height = size
    horizon = int(height * random.uniform(0.4, 0.5))
    picture = np.full((height, width, 3), random.uniform(95, 150), np.uint8)
    picture[:horizon] = (230, 205, 170)
    for x in random.integers(-60, width, width // 45).tolist():
        wide, top, wall = (
            random.integers(50, 130),
            int(random.integers(-20, horizon - 20)),
            random.uniform(80, 200) + random.uniform(-20, 20, 3),
        )
        picture[max(top, 0) : horizon, max(x, 0) : max(x + wide, 0)] = wall
        for row in range(max(top, 0) + 8, horizon - 18, 26):
            for column in range(max(x, 0) + 7, x + wide - 14, 21):
                picture[row : row + 14, column : column + 10] = wall * 0.5
    for x in random.integers(0, width, width // 110).tolist():
        cv2.line(picture, (x, horizon + 8), (x, horizon - 50), (40, 55, 70), 4)
        for dx, dy in random.integers(-20, 20, (9, 2)).tolist():
            cv2.circle(
                picture,
                (x + dx, horizon - 62 + dy),
                14,
                (45, int(random.integers(80, 140)), 55),
                cv2.FILLED,
                cv2.LINE_AA,
            )
    for x in range(0, width, 110):
        cv2.line(picture, (x, height - 14), (x + 55, height - 14), (215, 215, 215), 3)
    return np.asarray(np.clip(picture + grain(size, 25, 6, random) + grain(size, 2, 3, random), 0, 255), np.uint8)


def hide(picture: Image, truth: Truth, random: np.random.Generator) -> Truth:
    """Grows a shrub in front of one of the car's lower landmarks."""
    present = np.flatnonzero(truth.points[:, 1] >= np.nanmedian(truth.points[:, 1]))
    centre, radius = truth.points[random.choice(present)], 0.075 * np.hypot(*truth.box[2:])
    mask = np.zeros(picture.shape[:2], np.uint8)
    for offset in random.normal(0, 0.55 * radius, (14, 2)) * (0.8, 1.2):
        cv2.circle(mask, (centre + offset).astype(int).tolist(), int(0.6 * radius), (1,), cv2.FILLED)
    leaves = np.clip((50, 115, 60) + grain((picture.shape[1], picture.shape[0]), 4, 22, random), 0, 255)
    picture[mask > 0] = leaves[mask > 0]
    columns, rows = np.clip(np.nan_to_num(truth.points), 0, np.array(mask.shape[::-1]) - 1).astype(int).T
    return replace(truth, hidden=truth.hidden | ((mask[rows, columns] > 0) & ~np.isnan(truth.points[:, 0])))


def photo(seed: int, *, azimuth: float | None = None, hidden: bool = False) -> tuple[Image, Truth]:
    """A random car in a 520 x 320 street."""
    random = np.random.default_rng(seed)
    picture = clutter((520, 320), random)
    angle = random.uniform(0, 360) if azimuth is None else azimuth
    truth = paint(picture, Car.random(random), angle, (260, 195), random.uniform(65, 80), random.uniform(4, 16))
    return picture, hide(picture, truth, random) if hidden else truth


def dataset(count: int, seed: int = 0) -> Dataset:
    """Labelled photos of random cars in all eight views."""
    pictures, truths = zip(
        *[photo(seed * 100_000 + n, azimuth=n * 45 + (n * 7 % 19 - 9)) for n in range(count)], strict=True
    )
    return Dataset.from_arrays(
        pictures, [t.points for t in truths], boxes=[t.box for t in truths], names=NAMES, views=[t.view for t in truths]
    )


def drive(frames: int, seed: int = 0) -> Iterator[tuple[Image, Truth]]:
    """A car that drives across a 640 x 320 street, turning towards the camera, and passes behind a post."""
    street, car = clutter((640, 320), np.random.default_rng(seed)), Car()
    for t in np.linspace(0, 1, frames):
        picture = street.copy()
        truth = paint(picture, car, 100 - 65 * t, (480 - 290 * t, 180 + 30 * t), 52 + 22 * t)
        picture[:, 318:340] = np.linspace((60, 60, 55), (130, 130, 125), 22)
        yield picture, replace(truth, hidden=np.abs(truth.points[:, 0] - 329) < 11)
