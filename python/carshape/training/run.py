"""What all the steps of one training share."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from carshape import _core
from carshape.training.progress import Progress


@dataclass(frozen=True)
class Run:
    seed: int
    threads: int
    progress: Progress
    checkpoints: Path | None
    origin: str
    """A digest of the model that it starts from, if there is one."""

    @contextmanager
    def trainer(self, scheme: _core.Scheme) -> Iterator[_core.Trainer]:
        with tempfile.TemporaryDirectory(prefix="carshape-", ignore_cleanup_errors=True) as scratch:
            yield _core.Trainer(scheme, Path(scratch, "pixels"), self.seed, self.threads)
