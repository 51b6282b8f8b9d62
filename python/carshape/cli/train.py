from pathlib import Path
from typing import Annotated

import typer

import carshape
from carshape._files import check_writable
from carshape.cli import common


def train(
    labels: common.Labels,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    effort: Annotated[float, typer.Option(help="Scales the training time.")] = 1,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    category: common.Category = None,
    split: common.Split = None,
    threads: common.Threads = None,
) -> None:
    """Train a model on labelled photos of any object."""
    data = carshape.read_dataset(labels, category=category, split=split)
    common.protect([*labels, *(photo.path for photo in data.photos)], [output])
    check_writable(output)
    model = carshape.train(data, seed=seed, effort=effort, threads=threads)
    model.save(output)
    suspects = model.summary.suspects if model.summary else []
    if suspects:
        common.say("\n  ".join([f"The labels of {len(suspects)} objects look wrong:", *map(str, suspects)]))
    common.say(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB), with the views {', '.join(model.views)}.")
