"""Small inline SVG and HTML charts. All text is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from carshape._arguments import Floats

BLUE, ORANGE, GREY = "#2563eb", "#ea7a14", "#9ca3af"


def bar_table(title: str, rows: Sequence[tuple[str, int, float]]) -> str:
    """Rows of a name, a count and an error."""
    longest = max(error for _, _, error in rows) or 1
    body = "".join(
        f"<tr><td>{escape(name)}<td>{count}<td>{error:.2f}<td><div style='width:{100 * error / longest:.0f}%'></div>"
        for name, count, error in rows
    )
    return f"<table><tr><th>{escape(title)}<th>Count<th>Error (px)<th>{body}</table>"


def polyline(points: Floats, colour: str, width: float = 2) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f"<polyline points='{path}' fill='none' stroke='{colour}' stroke-width='{width}' stroke-linecap='round'/>"


def svg(width: int, height: int, parts: Iterable[str], label: str) -> str:
    return f"<svg width='{width}' height='{height}' role='img' aria-label='{escape(label)}'>{''.join(parts)}</svg>"


def share_chart(curve: Floats, x_limit: float, x_label: str, y_label: str, *, diagonal: bool = False) -> str:
    """A curve whose y is a share, from 0 to 1."""

    def place(points: Floats) -> Floats:
        return np.asarray(points / (x_limit, 1) * (340, -240) + (60, 255))

    parts = []
    for share in np.linspace(0, 1, 6):
        (x, _), (_, y) = place(np.array([[share * x_limit, 0], [0, share]]))
        parts += [
            polyline(np.array([[60, y], [400, y]]), "#e5e7eb", 1),
            f"<text x='{x}' y='273' text-anchor='middle'>{share * x_limit:g}</text>",
            f"<text x='52' y='{y + 4}' text-anchor='end'>{share:.0%}</text>",
        ]
    if diagonal:
        parts.append(polyline(place(np.array([[0, 0], [x_limit, 1]])), GREY, 1))
        parts += [f"<circle cx='{x:.1f}' cy='{y:.1f}' r='3' fill='{BLUE}'/>" for x, y in place(curve)]
    parts += [
        polyline(place(curve), BLUE),
        f"<text x='230' y='294' text-anchor='middle'>{escape(x_label)}</text>",
        f"<text transform='translate(12 135) rotate(-90)' text-anchor='middle'>{escape(y_label)}</text>",
    ]
    return svg(420, 300, parts, f"{y_label} against {x_label}")
