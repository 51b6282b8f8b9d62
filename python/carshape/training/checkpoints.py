"""Each network's state on disk, so that a training that was stopped goes on where it was."""

import hashlib
import time
from pathlib import Path

from carshape import _core
from carshape._files import write

SUFFIX = ".checkpoint"
_SAVE_EVERY = 60  # seconds


class Checkpoint:
    """Its file is named after all that the network depends on, so no other training can take it up."""

    def __init__(self, folder: Path | None, name: str, *inputs: object) -> None:
        self._path = folder and folder / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}{SUFFIX}"
        self._saved = time.monotonic()

    def restore(self, learner: _core.Learner) -> bool:
        if self._path is None or not self._path.is_file():
            return False
        learner.restore(self._path.read_bytes())
        return True

    def save(self, learner: _core.Learner) -> None:
        if self._path:
            write(self._path, learner.checkpoint())
        self._saved = time.monotonic()

    def is_due(self) -> bool:
        return time.monotonic() > self._saved + _SAVE_EVERY
