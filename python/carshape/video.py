"""Reading frames, one at a time, with their true times."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import av
import numpy as np

from carshape._arguments import Image
from carshape._files import files_under, in_natural_order
from carshape._opencv import cv2
from carshape.errors import ImageError
from carshape.images import SUFFIXES, read_image

_USUAL_RATE = 25.0
_TIMEOUT = 15  # seconds of silence from a stream
_QUEUED = 4  # frames between two threads


@dataclass(frozen=True)
class Frame:
    number: int
    time: float
    """Seconds from the first frame."""
    image: Image


def _ahead[Item](items: Iterator[Item], stop: threading.Event) -> Iterator[Item]:
    """The same items, made on a thread of their own while the caller works. A stalled stream can be stopped."""
    ready, done = queue.Queue[tuple[Item] | BaseException | None](_QUEUED), threading.Event()

    def make() -> None:
        try:
            for item in items:
                ready.put((item,))
                if done.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    maker = threading.Thread(target=make, daemon=True)
    maker.start()
    try:
        while not stop.is_set():
            try:
                entry = ready.get(timeout=0.2)
            except queue.Empty:
                continue
            if entry is None:
                return
            if isinstance(entry, BaseException):
                raise entry
            yield entry[0]
    finally:
        done.set()
        with suppress(queue.Empty):
            ready.get_nowait()
        maker.join(1)


def _stated_seconds(stream: av.VideoStream) -> float:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    clock = stream.metadata.get("DURATION", "0").split(":")  # Matroska's
    return float(sum(float(part) * 60**n for n, part in enumerate(reversed(clock))))


class Source:
    """A video file, a stream's URL, a folder of frames or a camera's number. `rate` replaces the frames' own times.

    Iterating gives each frame, and an ImageError in the place of what could not be read.
    """

    def __init__(self, name: str, rate: float | None = None) -> None:
        path, url = Path(name), urlsplit(name)
        self.name, self.stem, self.files = name, path.resolve().stem, [path]
        self.rate, self._own_times = rate or _USUAL_RATE, rate is None
        self.has_times = True
        self._frames: Callable[[], Iterator[Frame | ImageError]] = self._decoded
        if "://" in name and not path.exists():
            self._address, self.files = name, []
            self.name = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"  # without its password or token
            self.stem = Path(url.path).stem or "stream"
        elif path.is_dir():
            names = in_natural_order(str(file) for file in files_under(path, SUFFIXES) if file.parent == path)
            self.files, self._frames, self.has_times = list(map(Path, names)), self._from_files, rate is not None
        elif path.exists():
            self._address = f"file:{path.absolute()}"
        elif name.isdecimal():
            self.files, self._frames = [], self._captured
        else:
            raise ImageError(f"there is no video file, folder or camera called {name}")

    def __iter__(self) -> Iterator[Frame | ImageError]:
        return self.until(threading.Event())

    def until(self, stop: threading.Event) -> Iterator[Frame | ImageError]:
        return _ahead(self._frames(), stop)

    def _from_files(self) -> Iterator[Frame | ImageError]:
        for number, file in enumerate(self.files):
            try:
                yield Frame(number, number / self.rate, read_image(file))
            except ImageError as error:
                yield error

    def _captured(self) -> Iterator[Frame | ImageError]:
        capture, number, began = cv2.VideoCapture(int(self.name)), 0, None
        if not capture.isOpened():
            raise ImageError(f"cannot open camera {self.name}")
        try:
            while (result := capture.read())[0]:
                began = began or time.monotonic()
                yield Frame(number, time.monotonic() - began, np.asarray(result[1], np.uint8))
                number += 1
            yield ImageError(f"camera {self.name} stopped after {number} frames")
        finally:
            capture.release()

    def _decoded(self) -> Iterator[Frame | ImageError]:
        try:
            container = av.open(self._address, timeout=None if self.files else _TIMEOUT)
        except av.FFmpegError as error:
            raise ImageError(f"cannot open {self.name} as a video: {error.strerror}") from None
        with container:
            if not container.streams.video:
                raise ImageError(f"{self.name} holds no video")
            stream = container.streams.video[0]
            if self._own_times:
                self.rate = float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)
            number, packets, last, first = 0, 0, -1 / self.rate, None
            try:
                for packet in container.demux(stream):
                    packets += packet.size > 0
                    try:
                        pictures = stream.decode(packet)
                    except av.FFmpegError as error:
                        yield ImageError(
                            f"{self.name}: a frame near {number} is damaged, and was missed: {error.strerror}"
                        )
                        number += 1
                        continue
                    for picture in pictures:
                        if picture.is_corrupt or packet.is_corrupt:
                            yield ImageError(f"{self.name}: frame {number} is damaged, and was read in part")
                        stamp = None if picture.pts is None else picture.time
                        first = stamp if first is None else first
                        now = (
                            number / self.rate
                            if stamp is None or first is None or not self._own_times
                            else stamp - first
                        )
                        last = now if now > last else last + 1 / self.rate  # a stream's clock may jump back
                        image = np.rot90(picture.to_ndarray(format="bgr24"), round(picture.rotation / 90))
                        yield Frame(number, last, np.ascontiguousarray(image, np.uint8))
                        number += 1
            except av.FFmpegError as error:
                yield ImageError(f"{self.name} stopped early, after {number} frames: {error.strerror}")
                return
            ends_early = self._own_times and last + 2.5 / self.rate < _stated_seconds(stream)
            if packets < stream.frames and (ends_early or container.format.name != "avi"):  # AVI counts empty frames
                yield ImageError(f"{self.name} is cut short: {packets} of {stream.frames} frames were read")
            elif not stream.frames and ends_early and (first or 0) + last + 1 < _stated_seconds(stream):
                yield ImageError(f"{self.name} is cut short: {last:.1f} of {_stated_seconds(stream):.1f} s were read")
