import json
import os
from pathlib import Path

import numpy as np
import pytest

import carshape
from conftest import KITE_NAMES, kites

CONTENT = Path(carshape.model.BUNDLED).read_bytes()


def test_saving_gives_the_same_bytes(model, tmp_path):
    model.save(tmp_path / "ü" / "copy.model")
    assert (tmp_path / "ü" / "copy.model").read_bytes() == CONTENT
    assert len(CONTENT) < 8e6


@pytest.mark.parametrize(("version", "observer"), [(1, "both"), (2, "network"), (3, "network"), (4, "network")])
def test_an_older_file_opens_whole(tmp_path, version, observer):
    """Each file was saved by the release that wrote its version, after training narrow networks on kites."""
    path = Path(__file__).with_name(f"kite-version-{version}.model")
    assert path.read_bytes()[8] == version
    old = carshape.load(path)
    old.save(tmp_path / "new.model")
    new = carshape.load(tmp_path / "new.model")
    assert old.names == new.names == KITE_NAMES
    for image, points in zip(*kites(4, seed=9), strict=True):
        box = np.r_[points.min(axis=0) + 4, np.ptp(points, axis=0)]
        for method in carshape.model.METHODS:
            np.testing.assert_array_equal(
                new.align(image, box, method=method).points, old.align(image, box, method=method).points
            )
        np.testing.assert_array_equal(
            old.align(image, box).confidence, old.align(image, box, observer=observer).confidence
        )
        for fit in old.align(image, box), old.align(image, box, observer="votes"), old.detect(image)[0]:
            assert np.linalg.norm(fit.points - points, axis=1).mean() < 2 and fit.inliers.all() and fit.score > 0.5


@pytest.mark.parametrize("version", "1234")
def test_an_older_file_gives_the_results_that_release_0_4_gave(version):
    model, ((image,), (points,)) = carshape.load(Path(__file__).with_name(f"kite-version-{version}.model")), kites(1, 9)
    box = np.r_[points.min(axis=0) + 4, np.ptp(points, axis=0)]
    fits = model.align(image, box), model.align(image, box, method="bpsi"), model.detect(image)[0]
    expected = json.loads(Path(__file__).with_name("kite-results.json").read_text())[version]
    np.testing.assert_allclose([np.c_[fit.points, fit.confidence].ravel() for fit in fits], expected, atol=0.02)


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
