import glob
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

import carshape
from carshape import _core, export
from carshape._arguments import Image
from carshape._files import below_root, check_new, files_under, unique_names
from carshape.cli import common, outputs
from carshape.export.results import PhotoFits, coco_results, landmark_table
from carshape.images import SUFFIXES, check_picture_name, read_image, write_image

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
        return [(output / name).with_suffix(_PICTURE_SUFFIX) for name in unique_names(below_root(paths))]
    if len(paths) > 1:
        raise ValueError(f"--output names one picture, but there are {len(paths)} images; give a folder")
    check_picture_name(output)
    return [output]


def _boxes_of(paths: list[Path], file: Path, threshold: float, box_format: str) -> dict[Path, carshape.interop.Boxes]:
    """Entries name their photo by the end of its path, by the number that is its stem, or by its place from 1."""
    found = carshape.interop.read_detections(file, threshold, box_format)
    names = {
        path: [Path(*path.absolute().parts[n:]).as_posix() for n in range(len(path.absolute().parts))] for path in paths
    }
    if all(key.isdigit() for key in found):
        by_stem = all(path.stem.isdigit() for path in paths) and found.keys() <= {str(int(path.stem)) for path in paths}
        if not by_stem and max(map(int, found), default=0) > len(paths):
            raise ValueError(
                f"the image ids in {file} are neither the photos' names nor their places; add file_name to its entries"
            )
        names = {path: [str(int(path.stem) if by_stem else n)] for n, path in enumerate(paths, 1)}
    keys = {path: next((name for name in (str(path), *names[path], path.stem) if name in found), "") for path in paths}
    used = [key for key in keys.values() if key]
    if found and (not used or len(set(used)) < len(used)):
        raise ValueError(f"the entries of {file} do not each name one of the photos")
    return {path: found.get(key, carshape.interop.Boxes()) for path, key in keys.items()}


def _each_photo(
    paths: list[Path], work: Callable[[Path], PhotoFits | None], threads: int | None, stopped: Callable[[], bool]
) -> Iterator[PhotoFits]:
    with ThreadPoolExecutor(threads or os.process_cpu_count()) as pool:
        outcomes = pool.map(lambda path: None if stopped() else work(path), paths)
        with typer.progressbar(
            outcomes, len(paths), file=sys.stderr, hidden=len(paths) < 2 or not sys.stderr.isatty()
        ) as bar:
            yield from filter(None, bar)


def align(
    photos: Annotated[list[str], typer.Argument(help="Image files, folders or glob patterns.")],
    box: common.BoxOption = None,
    view: Annotated[str | None, typer.Option(help="With --box: the view, if it is known.")] = None,
    method: common.Method = "robust",
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder for the pictures, or one picture's name.")
    ] = common.DEFAULT_OUTPUT,
    pictures: Annotated[bool, typer.Option(help="Draw the fits.")] = True,
    json: Annotated[Path | None, typer.Option(help="Write a COCO results list; - is standard output.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write one row for each landmark.")] = None,
    coco: Annotated[Path | None, typer.Option(help="Write COCO labels, to correct in an annotation tool.")] = None,
    yolo: Annotated[Path | None, typer.Option(help="Write a YOLO pose data set into a new folder.")] = None,
    labelme: Annotated[Path | None, typer.Option(help="Write LabelMe files and the photos into a new folder.")] = None,
    kitti: Annotated[Path | None, typer.Option(help="Write KITTI label files into a new folder.")] = None,
    camera: Annotated[Path | None, typer.Option(help="A camera file, for poses in metres.")] = None,
    detections: common.Detections = None,
    xyxy: common.Corners = False,
    kinds: common.Kinds = None,
    threshold: common.Threshold = _core.THRESHOLD,
    min_size: common.MinSize = None,
    threads: common.Threads = None,
    model: common.ModelOption = None,
) -> None:
    """Find the objects in photos, with their landmarks and poses."""
    if view is not None and box is None:
        raise ValueError("--view needs --box")
    if method not in carshape.model.METHODS:
        raise ValueError(f"--method must be one of {', '.join(carshape.model.METHODS)}")
    if box and detections:
        raise ValueError("give --box or --detections, not both")
    loaded, paths, box_format = carshape.load(model), _expand(photos), "xyxy" if xyxy else "xywh"
    lens, failures = carshape.Camera.load(camera) if camera else None, outputs.Failures()
    targets = dict(zip(paths, _picture_paths(paths, output), strict=True)) if pictures else {}
    outputs.check_outputs(
        [*paths, model, camera, detections], [*targets.values(), json, csv, coco], [yolo, labelme, kitti]
    )
    for labels, is_folder in (coco, False), (yolo, True), (labelme, True), (kitti, True):
        if labels:
            check_new(labels, folder=is_folder)
            if is_folder and any(
                own and own.resolve().is_relative_to(labels.resolve()) for own in (*targets.values(), json, csv, coco)
            ):
                raise ValueError(f"{labels} must hold nothing but its labels; put the other outputs elsewhere")
    given = detections and _boxes_of(paths, detections, threshold, box_format)

    def find(path: Path, image: Image) -> list[carshape.Fit]:
        if box:
            return [loaded.align(image, box, view=view, method=method, camera=lens, box_format=box_format)]
        if given:
            boxes = carshape.interop.inside(given[path], image.shape[1], image.shape[0]).boxes
            return loaded.align_many(image, boxes, method=method, camera=lens, threads=1)
        fits = loaded.detect(image, threshold=threshold, min_size=min_size, kinds=kinds or None, camera=lens)
        return [
            loaded.align(image, fit.box, view=fit.view, method=method, camera=lens)
            if fit.view and method != "robust"
            else fit
            for fit in fits
        ]

    def work(path: Path) -> PhotoFits | None:
        found = None
        with failures.caught(path):
            image = read_image(path)
            found = PhotoFits(path, (image.shape[1], image.shape[0]), find(path, image))
            if target := targets.pop(path, None):
                write_image(target, carshape.draw(image, found.fits))
                targets[path] = target
        return found

    with outputs.stopping() as stop:
        done = list(_each_photo(paths, work, threads, stop.is_set))
        writers: list[tuple[Path | None, Callable[[Path], object]]] = [
            (json, lambda path: outputs.write_text(path, coco_results(done))),
            (csv, lambda path: outputs.write_text(path, landmark_table(done))),
            (coco, lambda path: export.write_coco_labels(path, loaded, done)),
            (yolo, lambda path: export.write_yolo(path, loaded, done)),
            (labelme, lambda path: export.write_labelme(path, done)),
            (kitti, lambda path: export.write_kitti(path, done)),
        ]
        for path, write in writers:
            with failures.caught(path):
                if path and done:
                    write(path)
    for photo in done:
        listed = (
            ", ".join(f"{fit.kind} {fit.view or ''}".rstrip() + f" ({fit.score:.2f})" for fit in photo.fits)
            or "nothing found"
        )
        picture = f" -> {targets[photo.path]}" if photo.path in targets else ""
        outputs.say(f"{photo.path}: {listed}{picture}", error=any(map(outputs.is_standard_output, (json, csv))))
    if stop.is_set():
        outputs.say(f"Stopped after {len(done)} of {len(paths)} photos, whose results are written.", error=True)
    raise typer.Exit(130 if stop.is_set() else int(failures.count > 0))
