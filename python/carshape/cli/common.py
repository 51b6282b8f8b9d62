"""Options and habits that the commands share."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUTPUT = Path("carshape-out")

ModelOption = Annotated[
    Path | None, typer.Option("--model", "-m", help="A trained model, in place of the bundled car model.")
]
Labels = Annotated[list[Path], typer.Argument(help="COCO, YOLO, CVAT, dlib or .pts labels: files or folders.")]
Category = Annotated[str | None, typer.Option(help="The kind of object, where the labels hold several.")]
Split = Annotated[str | None, typer.Option(help="The split of a YOLO data set; train by default.")]
Method = Annotated[
    str, typer.Option(help="robust, fast, bpsi, btsm, asm, pgh, grey_profile, strongest_edge or nearest_edge.")
]
BoxOption = Annotated[
    tuple[float, float, float, float] | None,
    typer.Option(metavar="X Y W H", help="A rough box around the object; without it, objects are detected."),
]
Threshold = Annotated[float, typer.Option(min=0, max=1, help="The least score of a detection.")]
MinSize = Annotated[float, typer.Option(min=16, help="The longer side, in px, of the smallest object to detect.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Every core by default.")]


def say(text: object, *, error: bool = False) -> None:
    """Prints with control characters escaped, since names come from users' files."""
    typer.echo("".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text)), err=error)


def _identity(path: Path) -> object:
    """Equal for two names of one file, through links and on case-blind disks too."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def protect(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuses, before any work, outputs that would replace an input or each other."""
    taken = {_identity(path): "an input" for path in inputs if path is not None}
    for path in filter(None, outputs):
        if (key := _identity(path)) in taken:
            raise ValueError(f"{path} is {taken[key]} and would be overwritten; choose another output")
        taken[key] = "another output"
