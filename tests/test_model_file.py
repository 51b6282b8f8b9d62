import os
from pathlib import Path

import numpy as np
import pytest

import carshape

CONTENT = Path(carshape.model.BUNDLED).read_bytes()


def test_saving_gives_the_same_bytes(model, tmp_path):
    model.save(tmp_path / "ü" / "copy.model")
    assert (tmp_path / "ü" / "copy.model").read_bytes() == CONTENT
    assert len(CONTENT) < 12e6


def flipped(place):
    return CONTENT[:place] + bytes([CONTENT[place] ^ 0x80]) + CONTENT[place + 1 :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a carshape"),
        (b"\x89PNG" * 99, "not a carshape"),
        (CONTENT[:-1], "cut short"),
        (CONTENT + b"\n", "too long"),
        (flipped(8), "upgrade"),
    ]
    + [(flipped(place), "checksum") for place in np.random.default_rng(0).integers(32, len(CONTENT), 5)],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_reported(tmp_path, content, message):
    (tmp_path / "bad.model").write_bytes(content)
    with pytest.raises(carshape.ModelError, match=message):
        carshape.load(tmp_path / "bad.model")


def test_missing_files_and_folders(tmp_path):
    for path in tmp_path / "none.model", tmp_path:
        with pytest.raises(carshape.Error, match="cannot be read"):
            carshape.load(path)


@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_model(model, tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    (tmp_path / "my.model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        model.save(tmp_path / "my.model")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("my.model", b"old")]
