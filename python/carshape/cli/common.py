"""Options that the commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_OUTPUT = Path("carshape-out")

ModelOption = Annotated[
    Path | None, typer.Option("--model", "-m", help="A trained model, in place of the bundled car model.")
]
Labels = Annotated[
    list[Path],
    typer.Argument(help="COCO, YOLO, CVAT, dlib, LabelMe, DeepLabCut, TPS, .pts or CSV labels: files or folders."),
]
Category = Annotated[str | None, typer.Option(help="One kind of object; by default, all that the labels hold.")]
Split = Annotated[str | None, typer.Option(help="The split of a YOLO data set; train by default.")]
Method = Annotated[
    str, typer.Option(help="robust, fast, bpsi, btsm, asm, pgh, grey_profile, strongest_edge or nearest_edge.")
]
BoxOption = Annotated[
    tuple[float, float, float, float] | None,
    typer.Option(metavar="X Y W H", help="A rough box around the object; without it, objects are detected."),
]
Threshold = Annotated[float, typer.Option(min=0, max=1, help="The least score of a detection.")]
MinSize = Annotated[
    float | None,
    typer.Option(
        min=16,
        help="The longer side, in px, of the smallest object to detect; "
        "by default a fortieth of the image's, from 24 to 80.",
    ),
]
Kinds = Annotated[list[str] | None, typer.Option("--kind", help="Detect only this kind. It may be repeated.")]
Corners = Annotated[bool, typer.Option("--xyxy", help="The boxes that are given are x1, y1, x2, y2.")]
Detections = Annotated[
    Path | None, typer.Option(help="Take the boxes from this file, of COCO results or in the MOT format.")
]
VideoSource = Annotated[
    str, typer.Argument(help="A video file, a stream's URL, a folder of frames, or a camera's number.")
]
Threads = Annotated[int | None, typer.Option(min=1, help="Every core by default.")]
