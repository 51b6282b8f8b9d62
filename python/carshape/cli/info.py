from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

import carshape
from carshape._arguments import Image
from carshape.cli import common
from carshape.errors import DatasetError

if TYPE_CHECKING:
    from carshape.datasets import Dataset


def _describe_model(path: Path | None) -> None:
    from importlib.metadata import version

    model, file = carshape.load(path), path or Path(carshape.model.BUNDLED)
    common.say(f"carshape {version('carshape')}, with {carshape.cpu_level()} kernels")
    common.say(f"Model: {file} ({file.stat().st_size / 1e6:.1f} MB)")
    common.say(f"{len(model.names)} landmarks: {', '.join(model.names)}")
    common.say(
        f"{len(model.views)} views: {', '.join(f'{view} ({len(model.landmarks(view))})' for view in model.views)}"
    )


def _describe_labels(data: "Dataset") -> None:
    from carshape.training.scheme import mirror_pairs

    sides = np.quantile([max(item.box[2:]) for item in data], (0, 0.5, 1))
    pairs = [f"{data.names[a]}/{data.names[b]}" for a, b in enumerate(mirror_pairs(data) or []) if a < b]
    views = Counter(item.view or "not given" for item in data)
    boxes = sum(len(photo.other_boxes) for photo in data.photos)
    common.say(f"{len(data)} objects in {len(data.photos)} photos, and {boxes} boxes without landmarks")
    common.say(f"Longer side: {sides[0]:.0f} to {sides[2]:.0f} px, median {sides[1]:.0f}")
    common.say(f"Views: {', '.join(f'{view} ({n})' for view, n in views.most_common())}")
    common.say(f"Mirror pairs: {', '.join(pairs) or 'none, so photos will not be mirrored'}")
    common.say(f"{len(data.names)} landmarks, {len(data.skeleton)} skeleton edges\n{'labelled':>10}{'hidden':>8}")
    for name, labelled, hidden in zip(
        data.names, np.sum([i.labelled for i in data], axis=0), np.sum([i.hidden for i in data], axis=0), strict=True
    ):
        common.say(f"{labelled:10}{hidden:8}  {name}")


def _draw_sheet(data: "Dataset", path: Path) -> None:
    from carshape import drawing
    from carshape.images import write_image

    items = [item for item in data if item.image_path and item.image_path.is_file()]
    pictures: list[Image] = []
    for item in items[:: max(1, len(items) // 20)][:20]:
        picture, scale, shift = drawing.close_up(item.photo.read(), item.box)
        points = item.points * scale + shift
        drawing.wire_frame(picture, points, data.skeleton, ~item.hidden)
        for k in np.flatnonzero(item.labelled) if not pictures else []:  # numbers on the first show the order
            drawing.caption(picture, str(k), tuple(points[k] + (3, -3)), 0.3)
        drawing.caption(picture, item.image_path.name if item.image_path else "", (0, picture.shape[0]), 0.4)
        pictures.append(picture)
    if pictures:
        write_image(path, drawing.contact_sheet(pictures))
        common.say(f"Contact sheet: {path}")


def info(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Labels, or a model file. By default, the bundled model.")
    ] = None,
    sheet: Annotated[
        Path, typer.Option("--output", "-o", help="The contact sheet of the labels.")
    ] = common.DEFAULT_OUTPUT / "labels.jpg",
    cmake_dir: Annotated[
        bool, typer.Option("--cmake-dir", help="Print the folder that find_package(carshape) needs.")
    ] = False,
    model: common.ModelOption = None,
    category: common.Category = None,
    split: common.Split = None,
) -> None:
    """Describe a model, or summarise labels and draw a contact sheet of them."""
    if cmake_dir:
        common.say(Path(carshape._core.__file__).parent / "lib" / "cmake" / "carshape")
        return
    if not paths or (paths[0].is_file() and paths[0].suffix.lower() in (".model", ".bin", "")):
        _describe_model(paths[0] if paths else model)
        return
    data = carshape.read_dataset(paths, category=category, split=split)
    common.protect([*paths, *(photo.path for photo in data.photos)], [sheet])
    _describe_labels(data)
    try:
        data.check_images()
    except DatasetError as error:
        common.say(error)
    _draw_sheet(data, sheet)
