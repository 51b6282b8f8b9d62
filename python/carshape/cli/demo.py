import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL.Image import Dither

import carshape
from carshape._files import replacing
from carshape.cli.common import DEFAULT_OUTPUT, ModelOption, protect, say
from carshape.errors import ModelError


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The picture. The clip goes beside it, as a .gif.")
    ] = DEFAULT_OUTPUT / "demo.png",
    seed: Annotated[int, typer.Option(min=0, help="Picks the car and the street.")] = 0,
    model: ModelOption = None,
) -> None:
    """Render a partly hidden car, align it, and track another through a short clip."""
    from carshape import drawing, synthetic
    from carshape.evaluation import standard_errors
    from carshape.images import to_pillow, write_image

    loaded, clip = carshape.load(model), output.with_suffix(".gif")
    if loaded.names != synthetic.NAMES:
        raise ModelError("the demo shows a car, so it needs a model with the car's landmarks")
    protect([model], [output, clip])

    def error(fit: carshape.Fit, truth: synthetic.Truth) -> float:
        return float(np.nanmean(standard_errors(fit.points, truth.points, truth.box)))

    image, truth = synthetic.photo(seed, azimuth=42, hidden=True)
    rough, seconds = np.add(truth.box, (9, -6, -12, 8)), []
    for _ in range(21):
        began = time.perf_counter()
        fit = loaded.align(image, rough)
        seconds.append(time.perf_counter() - began)
    write_image(output, carshape.draw(image, fit))
    unseen = [
        name for name, chance, seen in zip(fit.names, fit.confidence, fit.inliers, strict=True) if chance and not seen
    ]
    say(f"Aligned a {fit.view} car in {1000 * np.median(seconds):.2f} ms.")
    say(f"An error of {error(fit, truth):.1f} px against the truth, at a box diagonal of 282 px.")
    say(f"Filled in: {', '.join(unseen) or 'nothing'}. Picture: {output}")

    tracker, frames, errors = carshape.Tracker(loaded), [], []
    for frame, truth in synthetic.drive(40, seed):
        fits = tracker.update(frame)
        errors += [error(found, truth) for found in fits[:1]]
        frames.append(to_pillow(carshape.draw(frame, fits)))
    # The points' colours are rare, so bands of them join the frame that the palette is made from.
    bands = np.repeat(np.array([drawing.SEEN, drawing.FILLED_IN, drawing.WIRE], np.uint8), 12, axis=0)[:, None]
    palette = to_pillow(np.vstack([frame, bands.repeat(frame.shape[1], axis=1)])).quantize(255)
    first, *rest = (frame.quantize(palette=palette, dither=Dither.NONE) for frame in frames)
    with replacing(clip) as draft:
        first.save(draft, save_all=True, append_images=rest, duration=70, loop=0)
    mean = np.mean(errors or [np.nan])
    say(f"Tracked a car in {len(errors)} of {len(frames)} frames, with an error of {mean:.1f} px. Clip: {clip}")
