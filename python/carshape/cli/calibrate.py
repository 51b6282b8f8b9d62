import itertools
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import carshape
from carshape._arguments import Image
from carshape.cli import common, outputs
from carshape.errors import ImageError

if TYPE_CHECKING:
    from carshape.video import Source

MOST_FRAMES = 3000
_LEAST_INTERVAL = 0.06  # seconds; frames that are nearer tell nothing new


def images_of(source: Source, failures: outputs.Failures, stop: threading.Event) -> Iterator[Image]:
    last = -1.0
    for frame in source.until(stop):
        if isinstance(frame, ImageError):
            failures.add(frame)
        elif not source.has_times or frame.time >= last + _LEAST_INTERVAL:
            last = frame.time
            yield frame.image


def describe(camera: carshape.Camera) -> str:
    values = {
        "focal": (camera.fx, 0, " px"),
        "height": (camera.height, 2, " m"),
        "pitch": (camera.pitch, 1, " degrees"),
        "roll": (camera.roll, 1, " degrees"),
    }
    return ", ".join(
        f"{name} {value:.{digits}f}"
        + (f" +- {deviation:.{digits}f}{unit}" if (deviation := camera.deviations[name]) else f"{unit} (held)")
        for name, (value, digits, unit) in values.items()
    )


def calibrate(
    source: common.VideoSource,
    output: Annotated[Path, typer.Option("--output", "-o", help="The camera file to write.")] = common.DEFAULT_OUTPUT
    / "camera.json",
    picture: Annotated[
        Path | None, typer.Option(help="A frame with the horizon and a metre grid; by default beside the camera file.")
    ] = None,
    camera: Annotated[Path | None, typer.Option(help="A camera file whose intrinsics and distortion are held.")] = None,
    focal: Annotated[float | None, typer.Option(help="Hold the focal length, in px.")] = None,
    height: Annotated[
        float | None, typer.Option(help="Hold the height above the road, in metres. It fixes the scale.")
    ] = None,
    pitch: Annotated[float | None, typer.Option(help="Hold the pitch, in degrees down.")] = None,
    roll: Annotated[float | None, typer.Option(help="Hold the roll, in degrees clockwise.")] = None,
    distance: Annotated[
        tuple[float, float, float, float, float] | None,
        typer.Option(
            metavar="X1 Y1 X2 Y2 METRES", help="Two pixels on the road and their distance. It fixes the scale."
        ),
    ] = None,
    frames: Annotated[int, typer.Option(min=1, help="The most frames to use.")] = MOST_FRAMES,
    model: common.ModelOption = None,
) -> None:
    """Find a camera's focal length, height, pitch and roll from the cars that it sees. Ctrl-C ends the search."""
    from carshape.images import check_picture_name, write_image
    from carshape.video import Source

    video, failures, picture = Source(source), outputs.Failures(), picture or output.with_suffix(".carshape.jpg")
    outputs.check_outputs([*video.files, model, camera], [output, picture])
    check_picture_name(picture)
    with outputs.stopping() as stop:
        images = itertools.islice(images_of(video, failures, stop), frames)
        first = list(itertools.islice(images, 1))
        known = carshape.Camera.load(camera) if camera else None
        found = carshape.calibrate(
            carshape.load(model),
            itertools.chain(first, images),
            camera=known,
            focal=focal,
            height=height,
            pitch=pitch,
            roll=roll,
            distance=distance,
        )
        found.save(output)
        with failures.caught(picture):
            write_image(picture, carshape.drawing.draw_road(first[0], found))
    outputs.say(f"{describe(found)} -> {output}, {picture}")
    if height is None and distance is None:
        outputs.say("The scale rests on the cars being of their usual size. --height or --distance would fix it.")
    raise typer.Exit(int(failures.count > 0))
