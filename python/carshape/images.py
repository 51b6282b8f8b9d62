"""Photos on disk, as a viewer shows them: upright, 8 bits deep, and on white where they are transparent."""

import importlib.util
import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ExifTags, ImageFile
from PIL.Image import Transpose

from carshape._arguments import Image, PathLike
from carshape._files import replacing
from carshape.errors import ImageError

WRITTEN = frozenset(
    {".jpg", ".jpeg", ".jfif", ".jpe", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"}
)
_HEIF = frozenset({".heic", ".heif", ".hif"})
UNREAD = frozenset(
    {
        ".jxl",
        ".jp2",
        ".exr",
        ".hdr",
        ".psd",
        ".tga",
        ".dcm",
        ".dng",
        ".cr2",
        ".cr3",
        ".nef",
        ".arw",
        ".orf",
        ".raf",
        ".rw2",
    }
)
SUFFIXES = WRITTEN | _HEIF | UNREAD | {".gif", ".mpo", ".pnm", ".pbm"}
"""Of all that passes for a photo. One of a type that is not read is reported, and not passed over."""
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF")
_UPRIGHTING = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}

# Pillow warns from 89 megapixels, which phones exceed, and refuses from 179, which is our limit too.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


def _formats(suffix: str) -> tuple[str, ...]:
    if suffix in UNREAD:
        raise ValueError(f"{suffix} files are not read; save it as JPEG or PNG")
    if suffix not in _HEIF:
        return _FORMATS
    if not importlib.util.find_spec("pillow_heif"):
        raise ValueError("HEIC photos need pillow-heif (pip install pillow-heif)")
    importlib.import_module("pillow_heif").register_heif_opener()
    return (*_FORMATS, "HEIF")


@contextmanager
def _opened(path: PathLike) -> Iterator[ImageFile.ImageFile]:
    try:
        with PIL.Image.open(path, formats=_formats(Path(path).suffix.lower())) as image:
            yield image
    except (OSError, ValueError, SyntaxError, EOFError, struct.error, PIL.Image.DecompressionBombError) as error:
        raise ImageError(f"cannot read the image {path}: {error}") from None


def _orientation(image: PIL.Image.Image) -> int:
    """EXIF's, from 1 to 8. Pillow turns a TIFF by itself."""
    stated = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation)
    return stated if isinstance(stated, int) and stated in _UPRIGHTING else 1


def size_and_orientation(path: PathLike) -> tuple[tuple[int, int], int]:
    """Width and height once upright, and the EXIF orientation that makes it so."""
    with _opened(path) as image:
        orientation = _orientation(image)
        return (image.height, image.width) if orientation >= 5 else image.size, orientation


def image_size(path: PathLike) -> tuple[int, int]:
    return size_and_orientation(path)[0]


def _from_sixteen_bits(path: PathLike, image: PIL.Image.Image) -> PIL.Image.Image:
    """Cameras put 10, 12 or 14 bits in such files, so the brightest pixel says which."""
    if image.mode.startswith("I"):
        values = np.asarray(image).clip(0, 65535)[..., None]
    else:  # of colour, Pillow keeps only the high bytes
        from carshape._opencv import cv2

        decoded = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        if decoded is None or decoded.ndim != 3:
            raise ValueError("its 16-bit pixels cannot be decoded")
        values = decoded[..., [2, 1, 0, 3][: decoded.shape[2]]]
    spare = [2 * ((max(int(part.max(initial=0)).bit_length(), 8) - 7) // 2) for part in np.split(values, [3], axis=2)]
    pixels = (values >> np.array([spare[0]] * 3 + [spare[1]], np.uint8)[: values.shape[2]]).astype(np.uint8)
    return PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _without_end_marker(path: PathLike) -> PIL.Image.Image:
    """No pixel is missing from a JPEG that decodes alike whatever stands between its end and the marker."""
    content = Path(path).read_bytes().removesuffix(b"\xff")
    first, second = (PIL.Image.open(io.BytesIO(content + filler * 64 + b"\xff\xd9")) for filler in (b"\x00", b"\xaa"))
    if first.tobytes() != second.tobytes():
        raise ValueError("the file is truncated")
    return first


def _decoded(path: PathLike, image: ImageFile.ImageFile) -> PIL.Image.Image:
    if image.mode == "F":
        raise ValueError("floating-point pixels have no set range; save it with 8 or 16 bits")
    deep_colour = image.mode in ("RGB", "RGBA") and image.format in ("PNG", "TIFF") and ";16" in str(image.tile[:1])
    if deep_colour or image.mode.startswith("I"):
        return _from_sixteen_bits(path, image)
    try:
        image.load()
    except OSError:
        if image.format != "JPEG":
            raise
        return _without_end_marker(path)
    return image


def read_image(path: PathLike, *, grey: bool = False) -> Image:
    """A photo as a BGR or a grey array."""
    with _opened(path) as file:
        image = _decoded(path, file)
        if (orientation := _orientation(file)) > 1:
            image = image.transpose(_UPRIGHTING[orientation])
        if image.has_transparency_data:
            image = PIL.Image.alpha_composite(PIL.Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        if grey:
            return np.array(image.convert("L"))
        pixels = (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "BGR")
        return np.frombuffer(bytearray(pixels), np.uint8).reshape(image.height, image.width, 3)


def to_pillow(picture: Image) -> PIL.Image.Image:
    return PIL.Image.frombytes("RGB", (picture.shape[1], picture.shape[0]), picture.tobytes(), "raw", "BGR")


def check_picture_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in WRITTEN:
        raise ImageError(f"cannot write {path}: the name must end in .jpg, .png or another image suffix")


def write_image(path: PathLike, picture: Image) -> None:
    """Saves a BGR picture in the format that its suffix names."""
    check_picture_name(path)
    with replacing(path) as draft:
        to_pillow(picture).save(draft, quality=92, compress_level=1)
