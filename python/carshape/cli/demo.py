import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL.Image import Dither

import carshape
from carshape import _core
from carshape._arguments import Image
from carshape._files import replacing
from carshape.cli.calibrate import describe
from carshape.cli.common import DEFAULT_OUTPUT, ModelOption
from carshape.cli.outputs import check_outputs, say
from carshape.errors import ModelError

_RATE, _FRAMES, _SHOWN, _LISTED = 10, 80, 40, 10


def _save_clip(path: Path, pictures: list[Image]) -> None:
    from carshape import drawing
    from carshape.images import to_pillow

    # The lines' colours are rare, so bands of them join the frame that the palette is made from.
    colours = [drawing.SEEN, drawing.FILLED_IN, drawing.WIRE, drawing.BOX, drawing.FRONT]
    bands = np.repeat(np.array(colours, np.uint8), 12, axis=0)[:, None].repeat(pictures[0].shape[1], axis=1)
    palette = to_pillow(np.vstack([*pictures[:: len(pictures) // 3], bands])).quantize(255)
    first, *rest = (to_pillow(picture).quantize(palette=palette, dither=Dither.NONE) for picture in pictures)
    with replacing(path) as draft:
        first.save(draft, save_all=True, append_images=rest, duration=1000 // _RATE, loop=0)


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The picture. The clip goes beside it, as a .gif.")
    ] = DEFAULT_OUTPUT / "demo.png",
    seed: Annotated[int, typer.Option(min=0, help="Picks the road and the cars.")] = 0,
    model: ModelOption = None,
) -> None:
    """Render traffic from a raised camera, calibrate the camera from the cars, and measure their speeds."""
    from carshape import drawing, synthetic
    from carshape.images import check_picture_name, write_image

    loaded, clip, truth = carshape.load(model), output.with_suffix(".gif"), synthetic.road_camera(6, 20)
    if loaded.names != synthetic.NAMES:
        raise ModelError("the demo shows cars, so it needs a model with the car's landmarks")
    check_outputs([model], [output, clip])
    check_picture_name(output)
    scenes = list(synthetic.traffic(_FRAMES, truth, rate=_RATE, seed=seed))
    camera = carshape.calibrate(loaded, (image for image, _ in scenes))
    say(f"Found from the cars: {describe(camera)}")
    say(f"The true camera:     focal {truth.fx:.0f} px, height {truth.height:.2f} m, pitch {truth.pitch:.1f} degrees")

    tracker, speeds, pictures, seconds = carshape.Tracker(loaded, camera=camera), defaultdict(list), [], []
    for number, (image, vehicles) in enumerate(scenes):
        began = time.perf_counter()
        fits = tracker.update(image, number / _RATE)
        seconds.append(time.perf_counter() - began)
        for fit in fits:
            overlap, speed = max(
                ((_core.overlap(fit.box, own.truth.box), own.speed) for own in vehicles), default=(0, 0)
            )
            if overlap > 0.5 and fit.pose and fit.pose.speed:
                speeds[fit.track_id].append((fit.pose.speed, speed))
        pictures += [drawing.draw_traffic(image, fits, camera)] if number >= _FRAMES - _SHOWN else []
    medians = {track: 3.6 * np.median(pairs, axis=0) for track, pairs in speeds.items() if len(pairs) >= _RATE}
    say(
        "\n".join(
            [
                "Track   km/h   true",
                *(f"{track:5} {found:6.1f} {true:6.1f}" for track, (found, true) in list(medians.items())[-_LISTED:]),
            ]
        )
    )
    error = np.median([float(abs(found / true - 1)) for found, true in medians.values()] or [np.nan])
    took = 1000 * np.median(seconds)
    say(f"A median error of {100 * error:.1f} % over {len(medians)} cars, in {took:.1f} ms a frame.")
    write_image(output, pictures[-1])
    _save_clip(clip, pictures)
    say(f"Picture: {output}. Clip: {clip}")
