"""Photos on disk, as a viewer shows them: upright, 8 bits deep, and on white where they are transparent."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ExifTags, ImageOps

from carshape._arguments import Image, PathLike
from carshape._files import replacing
from carshape.errors import ImageError

SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"})
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF")

# Pillow warns from 89 megapixels, which phones exceed, and refuses from 179, which is our limit too.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


@contextmanager
def _opened(path: PathLike) -> Iterator[PIL.Image.Image]:
    try:
        with PIL.Image.open(path, formats=_FORMATS) as image:
            yield image
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise ImageError(f"cannot read the image {path}: {error}") from None


def image_size(path: PathLike) -> tuple[int, int]:
    """Width and height once upright, from the header alone."""
    with _opened(path) as image:
        # PNG's own getexif would decode the pixels, and TIFF's size is upright already.
        turned = image.format != "TIFF" and PIL.Image.Image.getexif(image).get(ExifTags.Base.Orientation) in (
            5,
            6,
            7,
            8,
        )
        return (image.height, image.width) if turned else image.size


def read_image(path: PathLike, *, grey: bool = False) -> Image:
    """A photo as a BGR or a grey array."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise ValueError("floating-point pixels have no set range; save it with 8 or 16 bits")
        if image.mode.startswith("I"):
            image = PIL.Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = PIL.Image.alpha_composite(PIL.Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        if grey:
            return np.array(image.convert("L"))
        pixels = (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "BGR")
        return np.frombuffer(bytearray(pixels), np.uint8).reshape(image.height, image.width, 3)


def to_pillow(picture: Image) -> PIL.Image.Image:
    return PIL.Image.frombytes("RGB", (picture.shape[1], picture.shape[0]), picture.tobytes(), "raw", "BGR")


def write_image(path: PathLike, picture: Image) -> None:
    """Saves a BGR picture in the format that its suffix names."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ImageError(f"cannot write {path}: the name must end in .jpg, .png or another image suffix")
    with replacing(path) as draft:
        to_pillow(picture).save(draft, quality=92, compress_level=1)
