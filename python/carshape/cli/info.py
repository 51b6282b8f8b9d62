from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

import carshape
from carshape._arguments import Box, Image, bounds
from carshape.cli import common
from carshape.cli.outputs import check_outputs, files_of, say
from carshape.errors import DatasetError, ImageError

if TYPE_CHECKING:
    from carshape.datasets import Dataset, Item, Photo


def _describe_model(path: Path | None) -> None:
    from importlib.metadata import version

    model, file = carshape.load(path), path or Path(carshape.model.BUNDLED)
    say(f"carshape {version('carshape')}, with {carshape.cpu_level()} kernels")
    say(f"Model: {file} ({file.stat().st_size / 1e6:.1f} MB)")
    say(f"Kinds: {', '.join(kind + ' (3D)' * (model.mean_shape(kind) is not None) for kind in model.kinds)}")
    say(f"{len(model.names)} landmarks: {', '.join(model.names)}")
    say(f"{len(model.views)} views: {', '.join(f'{view} ({len(model.landmarks(view))})' for view in model.views)}")


def _describe_labels(data: Dataset) -> None:
    from carshape.training.mirror import named_pairs

    outlines = data.outlines()
    kinds = Counter(own.kind for group in outlines.values() for own in group)
    sides = np.quantile([max(own.box[2:]) for group in outlines.values() for own in group], (0, 0.5, 1))
    pairs = [f"{data.names[a]}/{data.names[b]}" for a, b in enumerate(named_pairs(data) or []) if a < b]
    views = Counter(item.view or "not given" for item in data)
    boxes = sum(len(photo.other_boxes) for photo in data.photos)
    say(f"{len(data)} objects in {len(data.photos)} photos, and {boxes} boxes without landmarks")
    say(f"Kinds: {', '.join(f'{kind} ({n})' for kind, n in kinds.most_common())}")
    if empty := sum(not group and not photo.ignored for photo, group in outlines.items()):
        say(f"{empty} of the {len(outlines)} photos have no object, and will be learnt as background")
    if ignored := sum(len(photo.ignored) for photo in data.photos):
        say(f"{ignored} regions to ignore")
    say(f"Longer side: {sides[0]:.0f} to {sides[2]:.0f} px, median {sides[1]:.0f}")
    if not data:
        return
    say(f"Views: {', '.join(f'{view} ({n})' for view, n in views.most_common())}")
    say(f"Mirror pairs: {', '.join(pairs) or 'none by name; training looks for them in the shapes'}")
    say(f"{len(data.names)} landmarks, {len(data.skeleton)} skeleton edges\n{'labelled':>10}{'hidden':>8}")
    for name, labelled, hidden in zip(
        data.names, np.sum([i.labelled for i in data], axis=0), np.sum([i.hidden for i in data], axis=0), strict=True
    ):
        say(f"{labelled:10}{hidden:8}  {name}")


def _draw_sheet(data: Dataset, path: Path) -> None:
    from carshape import drawing
    from carshape.images import write_image

    objects: list[tuple[Photo, Box, Item | None]] = [(item.photo, item.box, item) for item in data] or [
        (p, own.box, None) for p in data.photos for own in p.other_boxes
    ]
    pictures: list[Image] = []
    for photo, box, item in objects[:: max(1, len(objects) // 20)][:20]:
        try:
            image = photo.read()
        except ImageError:  # it has been named already
            continue
        span = bounds(np.array([box[:2], np.add(box[:2], box[2:]), *(item.points if item else [])]))
        picture, scale, shift = drawing.close_up(image, span)
        drawing.rectangle(picture, (*(np.multiply(box[:2], scale) + shift), box[2] * scale, box[3] * scale))
        drawing.caption(picture, photo.path.name if photo.path else "", (0, picture.shape[0]), 0.4)
        pictures.append(picture)
        if item is None:
            continue
        points = item.points * scale + shift
        drawing.wire_frame(picture, points, data.skeleton, ~item.hidden)
        for k in np.flatnonzero(item.labelled) if len(pictures) == 1 else []:  # numbers on the first show the order
            drawing.caption(picture, str(k), tuple(points[k] + (3, -3)), 0.3)
    if pictures:
        write_image(path, drawing.contact_sheet(pictures))
        say(f"Contact sheet: {path}")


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
        say(Path(carshape._core.__file__).parent / "lib" / "cmake" / "carshape")
        return
    if not paths or (paths[0].is_file() and paths[0].suffix.lower() in (".model", ".bin", "")):
        _describe_model(paths[0] if paths else model)
        return
    from carshape.datasets.boxes import box_fault
    from carshape.images import check_picture_name

    data = carshape.read_dataset(paths, category=category, split=split)
    check_outputs(files_of(data), [sheet])
    check_picture_name(sheet)
    data = data.without_absent_backgrounds()
    _describe_labels(data)
    for note in filter(None, [*data.notes, (fault := box_fault(data)) and f"Warning: {fault}"]):
        say(note)
    try:
        data.check_images()
    except DatasetError as error:
        say(error)
    _draw_sheet(data, sheet)
