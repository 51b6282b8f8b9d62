"""A car as coloured facets, in metres. Its body and cabin are each nearly convex, so layers need no depth buffer."""

import functools
from dataclasses import dataclass

import numpy as np

from carshape._arguments import Floats

_PARTS = (
    "front_wheel",
    "rear_wheel",
    "front_ground",
    "rear_ground",
    "headlight",
    "taillight",
    "mirror",
    "windscreen_top",
    "windscreen_base",
    "rear_window_top",
    "rear_window_base",
    "pillar_top",
    "sill_front",
    "sill_middle",
)
NAMES = [f"{side}_{part}" for part in _PARTS for side in ("left", "right")]

Colour = tuple[float, float, float]
GLASS, BLACK, TYRE, METAL, LAMP, RED = (
    (62, 52, 45),
    (18, 18, 18),
    (30, 30, 30),
    (200, 200, 200),
    (245, 245, 240),
    (25, 20, 150),
)
_SILL = 0.2


@dataclass(frozen=True)
class Facets:
    corners: Floats
    """(n, corners, 3), anticlockwise from outside."""
    colour: Colour
    gloss: float = 0

    @functools.cached_property
    def normals(self) -> Floats:
        areas = np.cross(self.corners, np.roll(self.corners, -1, axis=1)).sum(axis=1)
        return np.asarray(areas / (np.linalg.norm(areas, axis=1, keepdims=True) + 1e-12))

    @functools.cached_property
    def centres(self) -> Floats:
        return np.asarray(self.corners.mean(axis=1))


def _quads(grid: Floats) -> Floats:
    return np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2).reshape(-1, 4, 3)


def _both_sides(corners: Floats) -> Floats:
    return np.concatenate([corners, corners[:, ::-1] * (1, -1, 1)])


@dataclass(frozen=True)
class Car:
    half_length: float = 2.2
    half_width: float = 0.88
    belt: float = 0.95
    roof: float = 1.44
    wheel: float = 0.33
    boot: float = 0.55
    """From the tail to the rear window: long for a saloon, short for a hatchback."""
    colour: Colour = (175, 110, 50)

    @classmethod
    def random(cls, random: np.random.Generator) -> Car:
        tall = random.uniform()
        hue = random.uniform(40, 220, 3) if random.uniform() < 0.5 else np.full(3, random.uniform(70, 235))
        sizes = random.uniform([1.95, 0.84, 0.44, 0.3, 0.15], [2.4, 0.93, 0.54, 0.34, 0.7]).tolist()
        belt = 0.9 + 0.18 * tall
        blue, green, red = hue.tolist()
        return cls(sizes[0], sizes[1], belt, belt + sizes[2], sizes[3] + 0.04 * tall, sizes[4], (blue, green, red))

    def _body(self, turn: float | Floats, height: float | Floats) -> Floats:
        """The left half of the skin: `turn` runs from 0 at the nose to 1 at the tail, `height` from sill to belt."""
        angle, height = np.broadcast_arrays(np.pi * np.asarray(turn), height)
        x, y = np.sign(np.cos(angle)) * np.abs(np.cos(angle)) ** 0.22, np.abs(np.sin(angle)) ** 0.42
        bulge = np.interp(height, (0, 0.2, 0.55, 0.8, 1), (0.07, 0.015, 0, 0.04, 0.16))
        top = self.belt - 0.16 * np.clip(2 * x - 0.85, 0, 1) ** 2
        return np.stack(
            [x * (self.half_length - bulge), y * (self.half_width - 0.55 * bulge), _SILL + height * (top - _SILL)],
            axis=-1,
        )

    def _turn_at(self, x: float | Floats) -> Floats:
        return np.asarray(np.arccos(np.sign(x) * np.abs(np.divide(x, self.half_length)) ** (1 / 0.22)) / np.pi)

    def _side(self, x: float | Floats, z: float | Floats) -> Floats:
        x, z = np.broadcast_arrays(x, z)
        y = self._body(self._turn_at(x), (z - _SILL) / (self.belt - _SILL))[..., 1]
        return np.stack([x, y, z], axis=-1)

    def _cabin(self, along: float | Floats, up: float | Floats, across: float | Floats = 1) -> Floats:
        """`along` runs from the windscreen to the rear window, `up` from belt to roof, `across` from -1 to 1."""
        along, up, across = np.broadcast_arrays(along, up, across)
        front = 0.42 * self.half_length - 0.72 * up + 0.14 * (1 - across**2)
        back = self.boot - self.half_length + (0.3 + 0.6 * self.boot) * up - 0.06 * (1 - across**2)
        crown = up * (0.16 * along * (1 - along) + 0.03 * (1 - across**2))
        z = self.belt + up * (self.roof - self.belt - 0.06) + crown
        return np.stack([front + along * (back - front), across * (self.half_width - 0.1 - 0.22 * up), z], axis=-1)

    @property
    def _axles(self) -> tuple[float, float]:
        return 0.62 * self.half_length, -0.59 * self.half_length

    @functools.cached_property
    def landmarks(self) -> Floats:
        """(28, 3), in the order of NAMES."""
        pillar = self._cabin(0.46, 0.93)
        left = np.array(
            [
                *[(x, self.half_width, z) for z in (self.wheel, 0) for x in self._axles],
                self._body(0.19, 0.79),
                self._body(0.8, 0.77),
                self._cabin(0.1, 0.1) + (0, 0.2, 0.02),
                *[self._cabin(along, up, 0.9) for along, low in ((0, 0.06), (1, 0.16)) for up in (0.93, low)],
                pillar,
                *[self._side(x, _SILL + 0.1) for x in (self._axles[0] - self.wheel - 0.17, pillar[0] + 0.1)],
            ]
        )
        return np.stack([left, left * (1, -1, 1)], axis=1).reshape(-1, 3)

    def _patch(self, turns: tuple[float, float], heights: tuple[float, float], colour: Colour) -> Facets:
        return Facets(
            _both_sides(_quads(self._body(np.linspace(*turns, 7), np.linspace(*heights, 3)[:, None]))), colour, 0.1
        )

    def _lower_layers(self) -> list[Facets]:
        turns = np.r_[
            np.linspace(0, 1, 9) ** 2 * 0.4,
            self._turn_at(self.half_length * np.linspace(0.7, -0.7, 7)),
            1 - np.linspace(1, 0, 9) ** 2 * 0.4,
        ]
        skin = self._body(turns, np.array([0, 0.1, 0.2, 0.4, 0.55, 0.68, 0.8, 0.9, 1])[:, None])
        deck = np.stack(
            [skin[-1] * (1, share, 1) + (0, 0, 0.05 * (1 - share**2)) * skin[-1, :, 1:2] for share in (1, 0.7, 0.35, 0)]
        )
        front, middle, rear = self.landmarks[24, 0], self.landmarks[26, 0], self._axles[1] + 0.25
        seams = [
            _quads(self._side(np.array([x + 0.008, x - 0.008]), np.linspace(low, self.belt, 5)[:, None]))
            for x, low in ((front, 0.3), (middle, 0.3), (rear, 0.68))
        ]
        seams.append(_quads(self._side(np.array([front, rear + 0.2]), np.array([[0.29], [0.305]]))))
        seams += [
            _quads(self._side(np.array([x + 0.28, x + 0.1]), self.belt - np.array([[0.19], [0.155]])))
            for x in (middle, rear)
        ]
        return [
            Facets(_both_sides(np.concatenate([_quads(skin), _quads(deck)])), self.colour, 0.5),
            Facets(_both_sides(np.concatenate(seams)), TYRE),
            self._patch((0, 0.055), (0.6, 0.88), BLACK),
            self._patch((0, 0.05), (0.72, 0.75), METAL),
            self._patch((0, 0.1), (0.1, 0.32), BLACK),
            self._patch((0.16, 0.27), (0.16, 0.3), BLACK),
            self._patch((0.075, 0.36), (0.67, 0.91), BLACK),
            self._patch((0.085, 0.34), (0.7, 0.88), LAMP),
            self._patch((0.15, 0.2), (0.73, 0.85), GLASS),
            self._patch((0.66, 0.92), (0.66, 0.88), RED),
            self._patch((0.72, 0.92), (0.71, 0.76), METAL),
            self._patch((0.7, 1), (0, 0.16), TYRE),
            self._patch((0.62, 1), (0.46, 0.48), TYRE),
            self._patch((0.982, 1), (0.56, 0.72), LAMP),
        ]

    def _upper_layers(self) -> list[Facets]:
        def side(along: tuple[float, float], up: tuple[float, float]) -> Floats:
            return _both_sides(_quads(self._cabin(np.linspace(*along, 5), np.linspace(*up, 3)[:, None])))

        def end(along: float, width: float, up: tuple[float, float]) -> Floats:
            return _quads(
                self._cabin(along, np.linspace(*up, 5)[:, None], np.linspace(-width, width, 7) * (1 - 2 * along))
            )

        roof = _quads(self._cabin(np.linspace(0, 1, 5)[:, None], 1, np.linspace(-1, 1, 7)))
        glass = [
            side((0.035, 0.44), (0.06, 0.88)),
            side((0.48, 0.88), (0.06, 0.88)),
            end(0, 0.9, (0.06, 0.93)),
            end(1, 0.9, (0.16, 0.93)),
        ]
        return [
            Facets(
                np.concatenate([side((0, 1), (0, 1)), end(0, 1, (0, 1)), end(1, 1, (0, 1)), roof]), self.colour, 0.5
            ),
            Facets(side((0.025, 0.9), (0.02, 0.92)), BLACK),
            Facets(np.concatenate(glass), GLASS, 0.3),
        ]

    def _wheel_layers(self) -> tuple[list[Facets], list[Facets]]:
        """The left wheels: what lies behind the body, and what lies on it."""
        ring = np.linspace(0, 2 * np.pi, 25)

        def rim(x: float, radius: float, depth: float = 0, angles: Floats = ring) -> Floats:
            return np.stack(
                [
                    x + radius * np.cos(angles),
                    np.full(len(angles), self.half_width - depth),
                    self.wheel - radius * np.sin(angles),
                ],
                axis=-1,
            )

        treads, faces = [], []
        for x in self._axles:
            treads.append(Facets(_quads(np.stack([rim(x, self.wheel, 0.22), rim(x, self.wheel)]))[:, ::-1], BLACK))
            treads.append(Facets(rim(x, self.wheel, 0.22)[None, ::-1], BLACK))
            arch = rim(x, self.wheel + 0.05, 0.01)
            arch[:, 2] = np.maximum(arch[:, 2], _SILL)
            gaps = [
                np.r_[
                    rim(x, 0.62 * self.wheel, 0, a + np.linspace(0, 0.75, 4)),
                    rim(x, 0.22 * self.wheel, 0, a + np.array([0.375])),
                ]
                for a in np.arange(5) * 0.4 * np.pi
            ]
            faces += [
                Facets(arch[None], (8, 8, 8)),
                Facets(rim(x, self.wheel)[None], TYRE),
                Facets(rim(x, 0.7 * self.wheel)[None], METAL),
                Facets(np.array(gaps), TYRE),
            ]
        return treads, faces

    @functools.cached_property
    def layers(self) -> list[Facets]:
        """In the order of painting, for a camera on the car's left."""
        treads, faces = self._wheel_layers()
        lat, lon = np.meshgrid(np.linspace(-1.5, 1.5, 5), np.linspace(0, 2 * np.pi, 9), indexing="ij")
        ball = _quads(
            np.stack([0.06 * np.cos(lat) * np.cos(lon), 0.115 * np.cos(lat) * np.sin(lon), 0.07 * np.sin(lat)], axis=-1)
        )
        far_mirror, near_mirror = (Facets(ball + self.landmarks[k], self.colour, 0.2) for k in (13, 12))
        wheels = [Facets(_both_sides(part.corners), part.colour) for part in treads]
        return [*wheels, *self._lower_layers(), *faces, far_mirror, *self._upper_layers(), near_mirror]
