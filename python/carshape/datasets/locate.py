"""Finding the image that a label file means, though it was written on another machine."""

import functools
import os
import unicodedata
from collections import defaultdict
from pathlib import Path

from carshape._files import files_under
from carshape.errors import DatasetError
from carshape.images import SUFFIXES, UNREAD


def path_parts(stated: str) -> list[str]:
    return [part for part in stated.replace("\\", "/").split("/") if part not in ("", ".")]


def folded(name: str) -> str:
    """As Windows and macOS compare names."""
    return unicodedata.normalize("NFC", name).casefold()


class ImageFinder:
    """Looks beside the label file, then under its folder and a sibling `images` folder."""

    def __init__(self, labels: Path) -> None:
        self._labels = labels.absolute()
        self._folder = self._labels.parent

    @functools.cached_property
    def _index(self) -> dict[str, list[tuple[list[str], Path]]]:
        index = defaultdict(list)
        for root in (self._folder, self._folder.parent / "images"):
            for path in files_under(root, SUFFIXES):
                folders = [folded(part) for part in path.relative_to(root).parent.parts if part != "images"]
                for name in folded(path.name), folded(path.stem):  # CVAT names a video's frames without a suffix
                    index[name].append(([*folders, name], path))
        return index

    def find(self, stated: str) -> Path:
        """The image's path; for one that is missing, where it was expected."""
        direct = self._folder / stated.replace("\\", "/")
        parts = path_parts(stated)
        if not parts:
            raise DatasetError("an image has no file name")
        if os.path.isfile(direct):
            return direct
        wanted = [folded(part) for part in parts if part != "images"]
        # One path must end with the whole of the other, so that train/1.jpg is never taken for test/1.jpg.
        ranked: dict[Path, tuple[int, bool]] = {}
        for found, path in self._index.get(folded(parts[-1]), []):
            common = min(len(found), len(wanted))
            if found[-common:] == wanted[-common:]:
                ranked[path] = (common, len(found) == common or folded(self._labels.stem).endswith(found[0]))
        best = [path for path, rank in ranked.items() if rank == max(ranked.values())]
        best = [path for path in best if path.suffix.lower() not in UNREAD] or best
        if len(best) > 1:
            raise DatasetError(f"the image {stated} could be {best[0]} or {best[1]}; give its folder in the labels")
        if best:
            return best[0]
        # COCO's own layout, and paths written from the folder above.
        beside = (self._folder.parent / self._labels.stem.rpartition("_")[2], self._folder.parent)
        return next((path for base in beside if os.path.isfile(path := base.joinpath(*parts))), direct)
