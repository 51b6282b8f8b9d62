"""Types and checks for the arguments of public functions."""

import enum
import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from carshape import _core

type Image = np.ndarray[Any, np.dtype[np.uint8]]
type Floats = np.ndarray[Any, np.dtype[np.floating[Any]]]
type Integers = np.ndarray[Any, np.dtype[np.integer[Any]]]
type Flags = np.ndarray[Any, np.dtype[np.bool_]]
type Numbers = Sequence[Any] | np.ndarray[Any, Any]
type Box = tuple[float, float, float, float]
type PathLike = str | os.PathLike[str]


def choice[Choice: enum.Enum](name: str, value: str, choices: type[Choice]) -> Choice:
    if isinstance(value, str) and value in choices.__members__:
        return choices[value]
    raise ValueError(f"{name} must be one of {', '.join(choices.__members__)}, not {value!r}")


def floats(name: str, value: Numbers, *shape: int | None) -> Floats:
    """`value` as an array of this shape, where None is any length."""
    try:
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if array.shape == shape:
        return array
    if array.shape == (0,) and shape[0] is None:
        return array.reshape([length or 0 for length in shape])
    if array.ndim != len(shape) or any(n not in (None, length) for n, length in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("n" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must have the shape ({wanted}), not {array.shape}")
    return array


def natural(name: str, value: int, limit: int = 2**31) -> int:
    if not 0 <= operator.index(value) < limit:
        raise ValueError(f"{name} must be from 0 to {limit - 1}, not {value}")
    return int(value)


def as_boxes(boxes: Numbers, box_format: str) -> Floats:
    """(n, 4): x, y, width and height."""
    if box_format not in ("xywh", "xyxy"):
        raise ValueError(f"box_format must be xywh or xyxy, not {box_format!r}")
    values = floats("boxes", boxes, None, 4)
    return values if box_format == "xywh" else np.c_[values[:, :2], values[:, 2:] - values[:, :2]]


def bounds(points: Floats) -> Box:
    """The box around the points that are not NaN."""
    (left, top), (right, bottom) = np.nanmin(points, axis=0).tolist(), np.nanmax(points, axis=0).tolist()
    return left, top, right - left, bottom - top


def standard_scale(box: Box) -> float:
    """The factor that gives a box a diagonal of 282 px."""
    return float(_core.STANDARD_DIAGONAL / np.hypot(*box[2:]))
