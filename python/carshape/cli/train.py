import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import carshape
from carshape.cli import common, outputs
from carshape.errors import listing


def train(
    labels: common.Labels,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    start: Annotated[str | None, typer.Option("--from", help="Adapt this model: a file, or bundled.")] = None,
    effort: Annotated[float, typer.Option(help="Scales the training time.")] = 1,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    papers: Annotated[bool, typer.Option(help="Train the papers' methods too.")] = True,
    size: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="L W H", help="The objects' usual size in metres, for their poses."),
    ] = None,
    mirror: Annotated[
        list[str] | None,
        typer.Option(metavar="A:B", help="Two landmarks that are each other's mirror image. It may be repeated."),
    ] = None,
    category: common.Category = None,
    split: common.Split = None,
    threads: common.Threads = None,
) -> None:
    """Train a model on labelled photos of any object. If it is stopped, the same command goes on where it was."""
    from carshape.training.checkpoints import SUFFIX

    data, base = (
        carshape.read_dataset(labels, category=category, split=split),
        None if start in (None, "bundled") else Path(str(start)),
    )
    outputs.check_outputs([*outputs.files_of(data), base], [output])
    checkpoints = output.with_name(f"{output.name}.checkpoints")
    with outputs.on_signals(signal.default_int_handler):
        model = carshape.train(
            data,
            start=carshape.load(base) if start else None,
            seed=seed,
            effort=effort,
            threads=threads,
            papers=papers,
            checkpoints=checkpoints,
            size=size,
            mirror=[pair.split(":") for pair in mirror] if mirror else None,
        )
    with outputs.stopping():
        model.save(output)
    for file in checkpoints.glob(f"*{SUFFIX}"):
        file.unlink()
    with suppress(OSError):
        checkpoints.rmdir()
    if suspects := model.summary and model.summary.suspects:
        outputs.say(listing(f"The labels of {len(suspects)} objects look wrong:", suspects, len(suspects)))
    kinds, views = ", ".join(model.kinds), ", ".join(model.views)
    outputs.say(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB), with the kinds {kinds} and the views {views}.")
