import numpy as np
import PIL.Image
import pytest

import carshape
from carshape.images import image_size


@pytest.fixture
def clean(car):
    return PIL.Image.fromarray(car[0][..., ::-1])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_exif_rotation_is_honoured(car, clean, tmp_path, suffix):
    exif, path = PIL.Image.Exif(), tmp_path / f"turned{suffix}"
    exif[0x0112] = 6
    clean.rotate(90, expand=True).save(path, exif=exif, quality=98)
    assert image_size(path) == clean.size
    assert np.abs(carshape.read_image(path).astype(int) - car[0]).mean() < 3


@pytest.mark.parametrize(("mode", "suffix"), [("CMYK", ".jpg"), ("CMYK", ".tif"), ("RGBA", ".png")])
def test_other_colour_modes(car, clean, tmp_path, mode, suffix):
    clean.convert(mode).save(tmp_path / f"a{suffix}", quality=98)
    assert np.abs(carshape.read_image(tmp_path / f"a{suffix}").astype(int) - car[0]).mean() < 3


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits(clean, tmp_path, suffix):
    grey = np.asarray(clean.convert("L"))
    PIL.Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(carshape.read_image(tmp_path / f"a{suffix}", grey=True), grey)


def test_transparent_pixels_are_white(tmp_path):
    PIL.Image.new("RGBA", (4, 4), (9, 9, 9, 0)).save(tmp_path / "a.png")
    assert (carshape.read_image(tmp_path / "a.png") == 255).all()


def test_broken_and_oversized_files_are_refused(clean, tmp_path):
    clean.save(tmp_path / "whole.jpg")
    for content in b"", (tmp_path / "whole.jpg").read_bytes()[:5000], b"P5 60000 60000 255\n":
        (tmp_path / "bad.jpg").write_bytes(content)
        with pytest.raises(carshape.ImageError, match=r"bad\.jpg"):
            carshape.read_image(tmp_path / "bad.jpg")
