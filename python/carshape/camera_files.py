"""The fields of a Camera, from carshape's own JSON and from the calibration files of OpenCV and ROS."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from carshape._arguments import Floats, PathLike
from carshape.datasets.parsing import blaming, parse_yaml, read_json, read_lines, read_xml
from carshape.errors import CameraError, DatasetError

_MATRIX = "cameramatrix", "k", "mtx", "m1", "intrinsicmatrix"
_DISTORTION = "distortioncoefficients", "distcoeffs", "distcoeff", "distortion", "dist", "d", "d1"


def _content(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".xml":
        return {entry.tag: entry.findtext("data", entry.text or "").split() for entry in read_xml(path)}
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(read_json(path).items())
    text = "\n".join(line for _, line in read_lines(path, indented=True) if not line.startswith(("%YAML", "---")))
    return parse_yaml(re.sub(r"!!opencv-\S+", "", text).encode())


def _numbers(entries: dict[str, Any], names: tuple[str, ...]) -> Floats:
    value: Any = next((entries[name] for name in names if name in entries), [])
    return np.array(value["data"] if isinstance(value, dict) else value, float).ravel()


def _calibration(content: dict[str, Any]) -> dict[str, Any]:
    entries = {key.lower().replace("_", ""): value for key, value in content.items()}
    matrix = _numbers(entries, _MATRIX)
    if matrix.size != 9:
        raise ValueError("it has neither fx, fy, cx and cy, nor a camera_matrix of nine numbers")
    if matrix[6:].tolist() != [0, 0, 1] or not abs(matrix[1]) < 0.01 * abs(matrix[0]):
        raise ValueError("its camera_matrix is not fx, 0, cx; 0, fy, cy; 0, 0, 1, row by row")
    model = entries.get("distortionmodel") or "plumb_bob"
    if model not in ("plumb_bob", "rational_polynomial") or _numbers(entries, ("fisheyemodel",)).any():
        raise ValueError("its lens is not of OpenCV's pinhole model; undistort a fisheye's images first")
    size = np.r_[_numbers(entries, ("imagewidth", "width", "imagesize")), _numbers(entries, ("imageheight", "height"))]
    fx, fy, cx, cy = matrix[[0, 4, 2, 5]].tolist()
    return {
        "fx": fx,
        "fy": fy,
        "cx": cx,
        "cy": cy,
        "distortion": _numbers(entries, _DISTORTION),
        "image_size": size if size.size == 2 else None,
    }


def read_fields(path: PathLike) -> dict[str, Any]:
    try:
        with blaming(path):
            content = _content(Path(path))
            if "fx" not in content:
                return _calibration(content)
            if "width" in content:  # then "height" is the image's, and not the camera's
                content["image_size"] = content.pop("width"), content.pop("height")
            return content | {"deviations": {str(k): float(v) for k, v in content.get("deviations", {}).items()}}
    except DatasetError as error:
        raise CameraError(error) from None
