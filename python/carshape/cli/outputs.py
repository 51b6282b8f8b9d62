"""Messages and files, and the signals that must not lose them."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import typer

from carshape._files import check_writable, replacing
from carshape.errors import Error, printable

if TYPE_CHECKING:
    from carshape.datasets import Dataset


def silence(stream: TextIO) -> None:
    """For a pipe or a terminal that has gone, so that the work on disk can still be finished."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: object, *, error: bool = False) -> None:
    try:
        typer.echo(printable(text), err=error)
    except OSError:
        silence(sys.stderr if error else sys.stdout)


class Failures:
    """Errors that are reported as they come, while the rest of the work goes on."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, error: object) -> None:
        say(f"error: {error}", error=True)
        self.count += 1

    @contextmanager
    def caught(self, where: object = None) -> Iterator[None]:
        try:
            yield
        except (Error, ValueError, OSError) as error:
            self.add(error if where is None or str(where) in str(error) else f"{where}: {error}")


@contextmanager
def on_signals(handler: Callable[..., object]) -> Iterator[None]:
    """Ctrl-C, a request to end, and a closed terminal. One that is ignored, as under nohup, stays so."""
    with ExitStack() as stack:
        for name in "SIGINT", "SIGTERM", "SIGHUP":
            if (number := getattr(signal, name, None)) and (
                name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
            ):
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def stopping() -> Iterator[threading.Event]:
    """An event that those signals set, in place of ending the program."""
    stop = threading.Event()
    with on_signals(lambda *_: stop.set()):
        yield stop


def is_standard_output(path: Path | None) -> bool:
    return str(path) in ("-", "/dev/stdout")


@contextmanager
def text_output(path: Path) -> Iterator[TextIO]:
    if is_standard_output(path):
        try:
            yield sys.stdout
            sys.stdout.flush()
        except BrokenPipeError:
            silence(sys.stdout)
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file


def write_text(path: Path, text: str) -> None:
    with text_output(path) as file:
        file.write(text)


def files_of(data: Dataset) -> list[Path | None]:
    return [*data.files, *(photo.path for photo in data.photos)]


def _identity(path: Path) -> object:
    """Equal for two names of one file, through links and on case-blind disks too."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check_outputs(
    inputs: Iterable[Path | None], outputs: Iterable[Path | None], folders: Iterable[Path | None] = ()
) -> None:
    """Refuses, before any work, outputs that cannot be written, or would replace an input, labels or each other."""
    taken, files = {_identity(path): "an input" for path in inputs if path is not None}, list(filter(None, outputs))
    if sum(map(is_standard_output, files)) > 1:
        raise ValueError("only one output can be standard output")
    files = [path for path in files if not is_standard_output(path)]
    for path in [*files, *filter(None, folders)]:
        if (key := _identity(path)) in taken:
            raise ValueError(f"{path} is {taken[key]} and would be overwritten; choose another output")
        taken[key] = "another output"
    for path in {path.parent: path for path in files}.values():
        check_writable(path)
    for path in filter(os.path.exists, files):
        from carshape.datasets.read import holds_labels

        if not path.is_file():
            check_writable(path)
        if holds_labels(path):
            raise ValueError(f"{path} holds labels and would be overwritten; choose another output")
