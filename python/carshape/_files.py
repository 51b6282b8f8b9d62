"""Finding, naming and safely writing files."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from carshape._arguments import PathLike

_DEEPEST = 12  # folders; it also ends loops of links


def check_writable(path: PathLike) -> Path:
    """The real path, with its folder made. Raises OSError if no file can be put there."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it exists and is not an ordinary file")
    target.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"cannot write in {target.parent}")
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A new file beside `path`, which takes its place only if the block ends well."""
    target = check_writable(path)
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


def unique_names(paths: Sequence[Path]) -> list[Path]:
    """Each path below the folder that all share. Where two would have one stem, the later gets a number."""
    full = [Path(os.path.abspath(path)) for path in paths]
    levels = zip(*(path.parent.parts for path in full), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    names, taken = [], set()
    for path in full:
        first = name = Path(*path.parts[max(shared, 1) :])
        number = 1
        while (key := str(name.with_suffix("")).casefold()) in taken:
            number += 1
            name = first.with_stem(f"{first.stem}-{number}")
        taken.add(key)
        names.append(name)
    return names


def files_under(folder: Path, suffixes: frozenset[str]) -> Iterator[Path]:
    """In a set order, without hidden files such as macOS's ._ twins."""
    for parent, folders, files in os.walk(folder, followlinks=True):
        deep = len(Path(parent).parts) - len(folder.parts) >= _DEEPEST
        folders[:] = [] if deep else sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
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
