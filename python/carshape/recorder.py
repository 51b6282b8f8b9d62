"""Writing a video that plays in a browser, on a thread of its own."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from carshape._files import replacing
from carshape.errors import ImageError
from carshape.video import Frame, Source

_QUEUED = 4  # frames
_TICK = Fraction(1, 90000)
_H264 = "libx264", "yuv420p", {"preset": "ultrafast", "crf": "23"}
_CODECS = {".mp4": _H264, ".mov": _H264, ".mkv": _H264, ".avi": ("mjpeg", "yuvj420p", {"qmax": "4"})}


class Recorder:
    """Frames keep their times, and are scaled to the size of the first. Odd sides gain a row or a column.

    A failure does not stop the caller's other work: `finish` raises it, and any earlier file stays as it was.
    """

    def __init__(self, path: Path, source: Source) -> None:
        if path.suffix.lower() not in _CODECS:
            raise ValueError(f"the video's name must end in one of {', '.join(_CODECS)}")
        self.is_written = False
        self._path, self._source, self._files = path, source, ExitStack()
        self._stream: av.VideoStream | None = None
        self._failure: BaseException | None = None
        self._worker, self._jobs, self._last = ThreadPoolExecutor(1), deque[Future[None]](), -1

    def append(self, frame: Frame) -> None:
        self._wait(_QUEUED)
        if not self._failure:
            self._jobs.append(self._worker.submit(self._encode, frame))

    def finish(self) -> None:
        self._wait(0)
        try:
            with self._files:
                if self._failure:
                    raise self._failure
                self._mux(None)
        except (av.FFmpegError, OSError) as error:
            raise ImageError(f"cannot write the video {self._path}: {error.strerror}") from None
        self.is_written = True

    def discard(self) -> None:
        """Removes the draft, unless it has been finished."""
        self._worker.shutdown(cancel_futures=True)
        with suppress(av.FFmpegError, OSError), self._files:
            raise InterruptedError

    def _wait(self, left: int) -> None:
        while len(self._jobs) > left:
            failure = self._jobs.popleft().exception()
            self._failure = self._failure or failure

    def _open(self, width: int, height: int) -> av.VideoStream:
        codec, pixels, settings = _CODECS[self._path.suffix.lower()]
        options = {"movflags": "+faststart"} if self._path.suffix.lower() in (".mp4", ".mov") else {}
        draft, rate = (
            self._files.enter_context(replacing(self._path)),
            Fraction(self._source.rate).limit_denominator(1001),
        )
        self._container = self._files.enter_context(av.open(f"file:{draft}", "w", container_options=options))
        stream = self._container.add_stream(codec, rate, options=settings)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, pixels
        self._tick = encoder.time_base = 1 / rate if codec == "mjpeg" else _TICK  # AVI has one rate
        return stream

    def _encode(self, frame: Frame) -> None:
        height, width = frame.image.shape[:2]
        image = (
            np.pad(frame.image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
            if (height | width) % 2
            else frame.image
        )
        self._stream = self._stream or self._open(image.shape[1], image.shape[0])
        picture = av.VideoFrame.from_ndarray(image, format="bgr24")
        self._last = max(self._last + 1, round(frame.time / self._tick))
        picture.pts, picture.time_base = self._last, self._tick
        self._mux(picture)

    def _mux(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture) if self._stream else []:
            packet.duration = max(1, round(1 / self._source.rate / self._tick))
            self._container.mux(packet)
