import glob
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

import carshape
from carshape import _core
from carshape._files import files_under, unique_names
from carshape.cli import common
from carshape.errors import Error, ImageError
from carshape.export import PhotoFits
from carshape.images import SUFFIXES, read_image, write_image

_PICTURE_SUFFIX = ".carshape.jpg"  # marks our own pictures, which a later run must not take for photos


def _expand(patterns: list[str]) -> list[Path]:
    """A name that matches nothing stays, so that it is reported with the other unreadable images."""
    paths: list[Path] = []
    for pattern in patterns:
        if os.path.isfile(pattern):
            paths.append(Path(pattern))
            continue
        matches = [pattern] if os.path.isdir(pattern) else sorted(glob.glob(pattern, recursive=True))
        found = [
            file
            for match in map(Path, matches)
            for file in (files_under(match, SUFFIXES) if match.is_dir() else [match])
        ]
        photos = [file for file in found if file.suffix.lower() in SUFFIXES and not file.name.endswith(_PICTURE_SUFFIX)]
        paths += photos if matches else [Path(pattern)]
    if not paths:
        raise ValueError(f"there are no images in {', '.join(patterns)}")
    return list(dict.fromkeys(paths))


def _picture_paths(paths: list[Path], output: Path) -> list[Path]:
    if output.suffix.lower() not in SUFFIXES:
        return [(output / name).with_suffix(_PICTURE_SUFFIX) for name in unique_names(paths)]
    if len(paths) > 1:
        raise ValueError(f"--output names one picture, but there are {len(paths)} images; give a folder")
    return [output]


def align(
    photos: Annotated[list[str], typer.Argument(help="Image files, folders or glob patterns.")],
    box: common.BoxOption = None,
    view: Annotated[str | None, typer.Option(help="With --box: the view, if it is known.")] = None,
    method: common.Method = "robust",
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder for the pictures, or one picture's name.")
    ] = common.DEFAULT_OUTPUT,
    pictures: Annotated[bool, typer.Option(help="Draw the fits.")] = True,
    json: Annotated[Path | None, typer.Option(help="Write a COCO results list.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write one row for each landmark.")] = None,
    coco: Annotated[Path | None, typer.Option(help="Write COCO labels, to correct in an annotation tool.")] = None,
    yolo: Annotated[Path | None, typer.Option(help="Write a YOLO pose data set into a new folder.")] = None,
    threshold: common.Threshold = _core.THRESHOLD,
    min_size: common.MinSize = _core.MIN_SIZE,
    threads: common.Threads = None,
    model: common.ModelOption = None,
) -> None:
    """Find the landmarks in photos."""
    if view is not None and box is None:
        raise ValueError("--view needs --box")
    if method not in carshape.model.METHODS:
        raise ValueError(f"--method must be one of {', '.join(carshape.model.METHODS)}")
    loaded, paths = carshape.load(model), _expand(photos)
    targets = _picture_paths(paths, output) if pictures else [None] * len(paths)
    common.protect([*paths, model], [*targets, json, csv, coco, yolo])

    def work(path: Path, target: Path | None) -> PhotoFits | str:
        try:
            image = read_image(path)
            fits = (
                [loaded.align(image, box, view=view, method=method)]
                if box
                else loaded.detect(image, threshold=threshold, min_size=min_size)
            )
            if not box and method != "robust":
                fits = [loaded.align(image, fit.box, view=fit.view, method=method) for fit in fits]
            if target:
                write_image(target, carshape.draw(image, fits))
        except (Error, ValueError, OSError) as error:
            return str(error) if isinstance(error, ImageError) else f"{path}: {error}"
        return PhotoFits(path, (image.shape[1], image.shape[0]), fits)

    pool = ThreadPoolExecutor(threads or os.cpu_count())
    try:
        with typer.progressbar(
            pool.map(work, paths, targets),
            len(paths),
            file=sys.stderr,
            hidden=len(paths) < 2 or not sys.stderr.isatty(),
        ) as bar:
            outcomes = list(bar)
    finally:
        pool.shutdown(cancel_futures=True)
    for outcome, target in zip(outcomes, targets, strict=True):
        if isinstance(outcome, str):
            common.say(f"error: {outcome}", error=True)
        else:
            found = ", ".join(f"{fit.view} ({fit.score:.2f})" for fit in outcome.fits) or "nothing found"
            common.say(f"{outcome.path}: {found}" + (f" -> {target}" if target else ""))
    done = [outcome for outcome in outcomes if isinstance(outcome, PhotoFits)]
    if json and done:
        carshape.export.write_coco_results(json, done)
    if csv and done:
        carshape.export.write_csv(csv, done)
    if coco and done:
        carshape.export.write_coco_labels(coco, loaded, done)
    if yolo and done:
        carshape.export.write_yolo(yolo, loaded, done)
    raise typer.Exit(int(len(done) < len(paths)))
