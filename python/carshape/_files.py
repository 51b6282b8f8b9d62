"""Finding, naming and safely writing files."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from carshape._arguments import PathLike


def check_writable(path: PathLike) -> Path:
    """The real path. Raises OSError if no file can be put there."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it exists and is not an ordinary file")
    _check_folder(target.parent)
    return target


def _check_folder(folder: Path) -> None:
    nearest = next(own for own in (folder, *folder.parents) if os.path.lexists(own))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise OSError(f"cannot write in {nearest}: {error.strerror}") from None


def check_new(path: PathLike, *, folder: bool = False) -> Path:
    """The real path, for labels. They may have been corrected since they were written, so none are ever replaced."""
    target = Path(os.path.realpath(path))
    if folder and target.exists() and any(target.iterdir()):
        raise FileExistsError(f"{path} is not empty; give a new folder, so that no corrected label is lost")
    if not folder and check_writable(path).exists() and target.stat().st_size:
        raise FileExistsError(
            f"{path} exists and would be overwritten; give a new name, so that no corrected label is lost"
        )
    _check_folder(target if folder else target.parent)
    return target


@contextmanager
def filling(folder: PathLike) -> Iterator[Path]:
    """A draft of a new or empty folder, whose content moves there only if the block ends well."""
    target = check_new(folder, folder=True)
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target) as draft:
        yield Path(draft)
        for entry in Path(draft).iterdir():
            entry.rename(target / entry.name)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A new file beside `path`, which takes its place only if the block ends well."""
    target = check_writable(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{os.urandom(8).hex()}{target.suffix}")
    try:
        draft.touch()
        if target.exists():
            draft.chmod(target.stat().st_mode)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write(path: PathLike, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def below_root(paths: Sequence[Path]) -> list[Path]:
    """Each path below the folder that all share."""
    full = [Path(os.path.abspath(path)) for path in paths]
    levels = zip(*(path.parent.parts for path in full), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return [Path(*path.parts[max(shared, 1) :]) for path in full]


def unique_names(wanted: Iterable[Path]) -> list[Path]:
    """Where two would have one stem, the later gets a number."""
    names, taken = [], set()
    for first in wanted:
        name, number = first, 1
        while (key := str(name.with_suffix("")).casefold()) in taken:
            number += 1
            name = first.with_stem(f"{first.stem}-{number}")
        taken.add(key)
        names.append(name)
    return names


def files_under(folder: Path, suffixes: frozenset[str]) -> Iterator[Path]:
    """In a set order, without hidden files such as macOS's ._ twins. A link to a folder is followed once."""
    root, seen = os.path.realpath(folder), set[str]()

    def is_new(path: str) -> bool:
        real = os.path.realpath(path)
        known = (
            real in seen
            or Path(root).is_relative_to(real)
            or (os.path.islink(path) and Path(real).is_relative_to(root))
        )
        seen.add(real)
        return not known

    for parent, folders, files in os.walk(folder, followlinks=True):
        shown = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = [name for name in shown if is_new(os.path.join(parent, name))]
        yield from (
            Path(parent, name)
            for name in sorted(files)
            if os.path.splitext(name)[1].lower() in suffixes and not name.startswith(".")
        )


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Numbers within names are ordered as numbers."""
    return sorted(
        names,
        key=lambda name: ([part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name),
    )
