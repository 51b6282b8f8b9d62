"""Recognising a format."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from carshape._arguments import PathLike
from carshape._files import files_under
from carshape.datasets import coco, cvat, dlib, labelme, pts, tables, tps, yolo
from carshape.datasets.dataset import Dataset
from carshape.datasets.merge import merge
from carshape.datasets.parsing import FILES_READ, blaming, read_json, read_xml
from carshape.errors import DatasetError

_FORMATS = "COCO or LabelMe .json, YOLO data.yaml, CVAT or dlib .xml, .pts, .tps, or DeepLabCut's or plain .csv"
_SUFFIXES = frozenset({".json", ".xml", ".yaml", ".yml", ".pts", ".tps", ".csv", ".tsv"})


def _is_coco(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and "annotations" in content


def _other_tool(content: Any) -> str | None:
    """What to do about JSON from a tool whose own format is not read."""
    first = (
        next(iter(content.values() if isinstance(content, dict) else content), None)
        if isinstance(content, dict | list)
        else None
    )
    if (
        isinstance(content, list)
        and isinstance(first, dict)
        and {"annotations", "annotator", "completions"} & first.keys()
    ):
        return "this is Label Studio's JSON; export the project as COCO, with its keypoints"
    if isinstance(content, dict) and (
        {"_via_img_metadata", "_via_settings"} & content.keys() or (isinstance(first, dict) and "regions" in first)
    ):
        return "this is VIA's JSON (VGG Image Annotator); export COCO keypoints, or a CSV with a row for each point"
    return None


def holds_labels(path: Path) -> bool:
    """Whether a file looks like someone's labels."""
    if not path.is_file() or not path.stat().st_size:
        return False
    suffix = path.suffix.lower()
    with suppress(DatasetError), blaming(path):
        if suffix == ".json":
            return _is_coco(content := read_json(path)) or labelme.is_labelme(content) or bool(_other_tool(content))
    return (
        suffix in (".xml", ".yaml", ".yml", ".pts", ".tps")
        or path.name.startswith("CollectedData")
        or (suffix == ".txt" and "labels" in path.parts)
    )


def _read_folder(folder: Path, category: str | None, split: str | None) -> Dataset:
    files = list(files_under(folder, _SUFFIXES))
    if points := [file for file in files if file.suffix.lower() == ".pts"]:
        return pts.read(points)
    if collected := [file for file in files if file.name.startswith("CollectedData")]:
        return merge([_read_named(file, folder, category, split) for file in collected])
    files = [file for file in files if file.suffix.lower() not in (".csv", ".tsv")] or files
    depth = min((len(file.parts) for file in files), default=0)
    nearest = [file for file in files if len(file.parts) == depth]
    if not nearest:
        raise DatasetError(f"the folder holds no labels ({_FORMATS})")
    jsons = [file for file in files if file.suffix.lower() == ".json"]
    if nearest[0] in jsons and any(labelme.is_labelme(read_json(file)) for file in jsons[:2]):
        return labelme.read(jsons, category)
    if len(nearest) > 1:
        names = ", ".join(str(file.relative_to(folder)) for file in nearest[:10])
        raise DatasetError(f"the folder holds several label files; name the ones you want: {names}")
    return _read_named(nearest[0], folder, category, split)


def _read_named(file: Path, folder: Path, category: str | None, split: str | None) -> Dataset:
    with blaming(file.relative_to(folder)):
        return _read(file, category, split)


def _read(path: Path, category: str | None, split: str | None) -> Dataset:
    if path.is_dir():
        return _read_folder(path, category, split)
    if not path.exists():
        raise DatasetError("there is no such file or folder")
    match path.suffix.lower():
        case ".json":
            if _is_coco(content := read_json(path)):
                return coco.read(path, content, category)
            if labelme.is_labelme(content):
                return labelme.read([path], category)
            raise DatasetError(
                _other_tool(content) or "this is not a COCO file: it needs images, annotations and categories"
            )
        case ".yaml" | ".yml":
            return yolo.read(path, category, split)
        case ".pts":
            return pts.read([path])
        case ".tps":
            return tps.read(path)
        case ".csv" | ".tsv":
            return tables.read(path, category)
        case ".xml":
            root = read_xml(path)
            if reader := {"annotations": cvat.read, "dataset": dlib.read}.get(root.tag):
                return reader(path, root, category)
    raise DatasetError(f"the format is not one of {_FORMATS}")


def read_dataset(
    labels: PathLike | Iterable[PathLike], *more: PathLike, category: str | None = None, split: str | None = None
) -> Dataset:
    """Reads COCO, YOLO, CVAT for images, dlib, LabelMe, DeepLabCut, TPS, .pts or CSV labels, from files or folders.

    Several merge by landmark name. `category` picks one kind of object, and `split` a YOLO split other than "train".
    """
    paths = [*([labels] if isinstance(labels, str | os.PathLike) else labels), *more]
    if not paths:
        raise ValueError("labels must name at least one file or folder")
    parts, files = [], list[Path]()
    token = FILES_READ.set(files)
    try:
        for path in map(Path, paths):
            with blaming(path):
                parts.append(_read(path, category, split))
                if not parts[-1].kinds:
                    raise DatasetError("no object in it has a labelled landmark or a box")
    finally:
        FILES_READ.reset(token)
    with blaming("merging"):
        data = parts[0] if len(parts) == 1 else merge(parts)
    data.files = files
    return data
