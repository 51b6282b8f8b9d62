import itertools
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

import carshape
from carshape import _core
from carshape._arguments import Image
from carshape.cli import calibrate, common, outputs
from carshape.errors import ImageError
from carshape.export import tracks

if TYPE_CHECKING:
    from carshape.video import Frame, Source


def _show(picture: Image) -> bool:
    """False once Q or Esc is pressed."""
    from carshape._opencv import cv2

    try:
        cv2.imshow("carshape", picture)
    except cv2.error:
        raise ValueError("--show needs opencv-python, not its headless build") from None
    return cv2.waitKey(1) not in (ord("q"), 27)


def _camera(name: str | None, model: carshape.Model, video: Source) -> carshape.Camera | None:
    if name != "auto":
        return carshape.Camera.load(name) if name else None
    images = calibrate.images_of(video, outputs.Failures(), threading.Event())
    found = carshape.calibrate(model, itertools.islice(images, calibrate.MOST_FRAMES))
    outputs.say(f"Calibrated: {calibrate.describe(found)}", error=True)
    return found


def _follower(
    tracker: carshape.Tracker,
    box: tuple[float, ...] | None,
    given: dict[str, carshape.interop.Boxes] | None,
    box_format: str,
    timed: bool,
) -> Callable[[Frame], list[carshape.Fit]]:
    pending = [box] if box else []
    with_ids = any(number >= 0 for own in (given or {}).values() for number in own.ids)

    def follow(frame: Frame) -> list[carshape.Fit]:
        seconds = frame.time if timed else None
        if given is not None:
            own = carshape.interop.inside(
                given.get(str(frame.number + 1), carshape.interop.Boxes()), frame.image.shape[1], frame.image.shape[0]
            )
            return tracker.update(frame.image, seconds, boxes=own.boxes, ids=own.ids if with_ids else None)
        fits = tracker.update(frame.image, seconds)
        return [tracker.add(frame.image, pending.pop(), box_format=box_format)] if pending else fits

    return follow


def track(
    source: common.VideoSource,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The annotated video; by default in carshape-out.")
    ] = None,
    video: Annotated[bool, typer.Option(help="Write the annotated video.")] = True,
    camera: Annotated[
        str | None, typer.Option(help="A camera file, or auto to calibrate first: for metres and speeds.")
    ] = None,
    jsonl: Annotated[
        Path | None, typer.Option(help="Write a line of JSON for each frame; - is standard output.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each object in each frame.")] = None,
    mot: Annotated[Path | None, typer.Option(help="Write the boxes in the MOTChallenge format.")] = None,
    vehicles: Annotated[
        Path | None, typer.Option(help="Write a row for each vehicle, with its path and its speed.")
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(min=1e-3, max=1e4, help="Frames a second: for a folder, or in place of a video's own times."),
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Show the frames in a window. Q stops.")] = False,
    box: common.BoxOption = None,
    detections: common.Detections = None,
    xyxy: common.Corners = False,
    kinds: common.Kinds = None,
    threshold: common.Threshold = _core.THRESHOLD,
    min_size: common.MinSize = None,
    model: common.ModelOption = None,
) -> None:
    """Follow objects through a video. Speeds are estimates, and relative to the camera. Ctrl-C keeps the work."""
    from carshape.recorder import Recorder
    from carshape.video import Frame, Source

    if show and sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise ValueError("--show needs a display")  # OpenCV would abort the process
    loaded, frames, failures, box_format = (
        carshape.load(model),
        Source(source, fps),
        outputs.Failures(),
        "xyxy" if xyxy else "xywh",
    )
    target = (output or common.DEFAULT_OUTPUT / f"{frames.stem}.carshape.mp4") if video else None
    outputs.check_outputs(
        [*frames.files, model, detections, Path(camera) if camera else None], [target, jsonl, csv, mot, vehicles]
    )
    if (camera and vehicles) and not frames.has_times:
        raise ValueError("speeds need the frames' times; give --fps")
    recorder = target and Recorder(target, frames)
    given = carshape.interop.read_detections(detections, threshold, box_format) if detections else None
    if given and not all(key.isdigit() and int(key) > 0 for key in given):
        raise ValueError(f"the entries of {detections} must have their frames' numbers, counted from 1")
    lens = _camera(camera, loaded, frames)
    tracker = carshape.Tracker(
        loaded, detect=not (box or detections), threshold=threshold, min_size=min_size, kinds=kinds or None, camera=lens
    )
    follow, done, seconds, ids = _follower(tracker, box, given, box_format, frames.has_times), 0, 0.0, set[int | None]()
    makers: list[tuple[Path | None, Callable[[TextIO], tracks.TrackWriter]]] = [
        (jsonl, tracks.JsonLines),
        (csv, tracks.FrameTable),
        (mot, tracks.Mot),
        (vehicles, lambda file: tracks.VehicleTable(file, lens)),
    ]
    with outputs.stopping() as stop, ExitStack() as stack:
        writers = [make(stack.enter_context(outputs.text_output(path))) for path, make in makers if path]
        if recorder:
            stack.callback(recorder.discard)
        for frame in frames.until(stop):
            if isinstance(frame, ImageError):
                failures.add(frame)
                continue
            began = time.perf_counter()
            try:
                fits = follow(frame)
            except ValueError as error:
                if not done:
                    raise
                failures.add(f"frame {frame.number}: {error}")
                continue
            seconds, done = seconds + time.perf_counter() - began, done + 1
            ids.update(fit.track_id for fit in fits)
            for writer in writers:
                try:
                    writer.add(frame.number, frame.time, fits, (frame.image.shape[1], frame.image.shape[0]))
                except BrokenPipeError:
                    outputs.silence(sys.stdout)
                    stop.set()
            if recorder or show:
                picture = carshape.drawing.draw_traffic(frame.image, fits, lens)
                if recorder:
                    recorder.append(Frame(frame.number, frame.time, picture))
                if show and not _show(picture):
                    break
        if not done:
            raise ImageError(f"{frames.name} holds no readable frame")
        for writer in writers:
            writer.finish()
        if recorder:
            with failures.caught():
                recorder.finish()
    written = f" -> {target}" if recorder and recorder.is_written else ""
    outputs.say(
        f"{done} frames, {len(ids - {None})} tracks, {1000 * seconds / done:.2f} ms a frame{written}", error=True
    )
    if lens and frames.has_times:
        outputs.say("Speeds are estimates, and are relative to the camera.", error=True)
    raise typer.Exit(int(failures.count > 0))
