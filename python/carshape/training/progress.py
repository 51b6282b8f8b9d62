"""Progress on standard error: bars on a terminal, and a line now and then in a log."""

import os
import time
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.progress import track

from carshape.errors import printable

_LOG_EVERY = 30  # seconds


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Nobody reads the progress any more, which is no reason to lose the work."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class Progress:
    def __init__(self, shown: bool) -> None:
        self._console = _Console(
            stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._began = time.monotonic()

    def say(self, text: str) -> None:
        self._console.print(printable(text))

    def track[Step](self, steps: Sequence[Step], description: str) -> Iterator[Step]:
        if self._console.is_terminal:
            yield from track(steps, description, console=self._console, disable=self._console.quiet)
            return
        logged = -float("inf")
        for done, step in enumerate(steps):
            if (now := time.monotonic()) > logged + _LOG_EVERY:
                self.say(f"[{(now - self._began) / 60:5.1f} min] {description}: {done / len(steps):.0%}")
                logged = now
            yield step
