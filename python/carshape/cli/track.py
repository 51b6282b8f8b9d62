import json
import signal
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, TextIO

import typer

import carshape
from carshape import _core
from carshape._files import replacing
from carshape.cli import common
from carshape.errors import ImageError


def _open_lines(path: Path, stack: ExitStack) -> TextIO:
    return (
        sys.stdout
        if str(path) == "-"
        else stack.enter_context(stack.enter_context(replacing(path)).open("w", encoding="utf-8"))
    )


def track(
    source: Annotated[str, typer.Argument(help="A video file, a folder of frames, or a camera's number.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The annotated video; by default in carshape-out.")
    ] = None,
    video: Annotated[bool, typer.Option(help="Write the annotated video.")] = True,
    jsonl: Annotated[
        Path | None, typer.Option(help="Write a line of JSON for each frame; - is standard output.")
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Show the frames in a window. Q stops.")] = False,
    box: common.BoxOption = None,
    threshold: common.Threshold = _core.THRESHOLD,
    min_size: common.MinSize = _core.MIN_SIZE,
    model: common.ModelOption = None,
) -> None:
    """Follow objects through a video. Ctrl-C stops, and keeps what has been written."""
    from carshape.cli.video import open_source, recording
    from carshape.cli.video import show as show_frame

    tracker = carshape.Tracker(carshape.load(model), detect=box is None, threshold=threshold, min_size=min_size)
    frames = open_source(source)
    target = (output or common.DEFAULT_OUTPUT / f"{Path(source).resolve().stem}.carshape.mp4") if video else None
    common.protect([*frames.files, model], [target, jsonl])
    stop, done, unreadable, seconds, last_id = threading.Event(), 0, 0, 0.0, 0
    with ExitStack() as stack:
        for kind in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, kind, signal.signal(kind, lambda *_: stop.set()))
        lines = _open_lines(jsonl, stack) if jsonl else None
        append = stack.enter_context(recording(target, frames.rate)) if target else None
        for number, frame in enumerate(frames.frames):
            if isinstance(frame, ImageError):
                common.say(f"error: {frame}", error=True)
                unreadable += 1
                continue
            began = time.perf_counter()
            fits = [tracker.add(frame, box)] if box and not done else tracker.update(frame)
            seconds, done = seconds + time.perf_counter() - began, done + 1
            last_id = max([last_id, *(fit.track_id or 0 for fit in fits)])
            if lines:
                print(
                    json.dumps({"frame": number, "objects": [carshape.export.coco_result(fit) for fit in fits]}),
                    file=lines,
                    flush=True,
                )
            picture = carshape.draw(frame, fits) if append or show else frame
            if append:
                append(picture)
            if stop.is_set() or (show and not show_frame(picture)):
                break
        if not done:
            raise ImageError(f"{source} holds no readable frame")
    common.say(
        f"{done} frames, {last_id} tracks, {1000 * seconds / done:.2f} ms a frame"
        + (f" -> {target}" if target else ""),
        error=True,
    )
    raise typer.Exit(int(unreadable > 0))
