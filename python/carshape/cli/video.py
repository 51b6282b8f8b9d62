"""Frames in and out, one at a time."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carshape._arguments import Image
from carshape._files import files_under, in_natural_order, replacing
from carshape._opencv import cv2
from carshape.errors import ImageError
from carshape.images import SUFFIXES, read_image

_USUAL_RATE = 25.0
_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}


@dataclass
class Source:
    frames: Iterator["Image | ImageError"]
    rate: float
    files: list[Path]


def _folder_frames(files: list[Path]) -> Iterator["Image | ImageError"]:
    for file in files:
        try:
            yield read_image(file)
        except ImageError as error:
            yield error


def _captured_frames(capture: cv2.VideoCapture) -> Iterator[Image]:
    try:
        while (result := capture.read())[0]:
            yield np.asarray(result[1], np.uint8)
    finally:
        capture.release()


def open_source(name: str) -> Source:
    """A folder of frames, a video file, or a camera's number."""
    path = Path(name)
    if path.is_dir():
        files = [
            Path(file) for file in in_natural_order(str(f) for f in files_under(path, SUFFIXES) if f.parent == path)
        ]
        return Source(_folder_frames(files), _USUAL_RATE, files)
    if not path.exists() and not name.isdecimal():
        raise ImageError(f"there is no video file, folder or camera called {name}")
    capture = cv2.VideoCapture(str(path.absolute())) if path.exists() else cv2.VideoCapture(int(name))
    if not capture.isOpened():
        raise ImageError(f"cannot open {name} as a video" if path.exists() else f"cannot open camera {name}")
    rate = capture.get(cv2.CAP_PROP_FPS)
    return Source(_captured_frames(capture), rate if 1 <= rate <= 1000 else _USUAL_RATE, [path])


@contextmanager
def recording(path: Path, rate: float) -> Iterator[Callable[[Image], None]]:
    """Gives a function that appends a frame, scaled to the size of the first."""
    codec = _CODECS.get(path.suffix.lower())
    if codec is None:
        raise ValueError(f"the video's name must end in one of {', '.join(_CODECS)}")
    writer, size = cv2.VideoWriter(), (0, 0)
    with replacing(path) as draft, ExitStack() as stack:
        stack.callback(writer.release)

        def append(frame: Image) -> None:
            nonlocal size
            if not writer.isOpened():
                size = frame.shape[1], frame.shape[0]
                if not writer.open(str(draft), cv2.VideoWriter.fourcc(*codec), rate, size):
                    raise ImageError(f"cannot write the video {path}")
            writer.write(frame if frame.shape[1::-1] == size else cv2.resize(frame, size))

        yield append


def show(frame: Image) -> bool:
    """False once Q or Esc is pressed."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise ValueError("--show needs a display")  # OpenCV would abort the process
    try:
        cv2.imshow("carshape", frame)
    except cv2.error:
        raise ValueError("--show needs opencv-python, not its headless build") from None
    return cv2.waitKey(1) not in (ord("q"), 27)
