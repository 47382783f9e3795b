"""Decoding photos, laying them on the canvas, and the one encoder that both worlds share."""

import io
import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, PngImagePlugin

from crossworld.errors import ImageError
from crossworld.imaging import srgb
from crossworld.imaging.geometry import CANVAS, Box, Size, at_most, placement

Pixels = NDArray[np.uint8]  # height × width × RGB
Mask = NDArray[np.bool_]
Floats = NDArray[np.floating]

PADDING_GREY = 128
JPEG_QUALITY = 95
MAX_PIXELS = 150_000_000
MAX_NATIVE = 2 * CANVAS  # the longest side of a world A that ships at its own size
MAX_BYTES = 1_000_000_000
MIN_SIDE = 32  # once the photo is no larger than the canvas
# Pillow would otherwise hand files such as EPS to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM")
_PNG = b"\x89PNG\r\n\x1a\n"
_DAMAGE = OSError, ValueError, SyntaxError, TypeError, LookupError, EOFError, struct.error  # all that Pillow raises
_UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Photo editors write megabytes of history into one block. Pillow's limit on all blocks together still holds.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


def size_of(pixels: NDArray[np.generic]) -> Size:
    return Size(pixels.shape[1], pixels.shape[0])


def read_bytes(path: Path) -> bytes:
    _must_be_file(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from error


def _must_be_file(path: Path) -> None:
    try:
        found = path.stat()
    except OSError as error:
        raise ImageError(f"{path}: no such image file") from error
    if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_BYTES:
        raise ImageError(f"{path}: not a plain file of at most {MAX_BYTES:,} bytes")


def load(path: Path, longest: int = CANVAS) -> Pixels:
    return decode(read_bytes(path), path, longest)


def decode(
    data: bytes,
    path: Path | str,
    longest: int | None = CANVAS,
    at_least: int = 2 * CANVAS,
    ignores_profile: bool = False,
) -> Pixels:
    """The photo upright in 8-bit sRGB, scaled down if a side is over `longest`. It is never scaled up.

    A large JPEG is decoded at a fraction of its size, as long as that leaves `at_least` pixels each way.
    """
    with _opened(io.BytesIO(_without_damaged_notes(data)), path) as image:
        image.draft(None, (at_least, at_least))
        image.load()  # a PNG may hold its EXIF after its pixels, and a TIFF turns itself as it loads
        profile = None if ignores_profile else image.info.get("icc_profile")
        pixels = srgb.to_srgb(_upright(_unsigned(image)), profile if isinstance(profile, bytes) else None)
    return resize(pixels, at_most(size_of(pixels), longest)) if longest else pixels


def upright_size(data: bytes, path: Path | str) -> Size:
    """The size at which a viewer shows the file."""
    return size_of(decode(data, path, longest=None, at_least=MAX_PIXELS))


def is_rescaled(data: bytes, path: Path | str) -> bool:
    """Whether it is a deep grey image whose levels do not span 16 bits."""
    with _opened(io.BytesIO(data), path) as image:
        return srgb.is_rescaled(image)


def _without_damaged_notes(data: bytes) -> bytes:
    """A PNG without the optional blocks before its pixels whose checksum is wrong. Viewers skip them; Pillow stops."""
    start = len(_PNG)
    while data.startswith(_PNG):
        kind = data[start + 4 : start + 8]  # a block has 4 bytes each for its length, its kind and its checksum
        if kind in (b"IDAT", b""):
            break
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if kind[:1].islower() and zlib.crc32(data[start + 4 : end - 4]) != int.from_bytes(data[end - 4 : end]):
            data = data[:start] + data[end:]
        else:
            start = end
    return data


def _upright(image: Image.Image) -> Image.Image:
    """Turn an image as its EXIF says. Pillow's `exif_transpose` would fail on any other tag that is malformed."""
    try:
        turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except _DAMAGE:  # viewers show the picture as it is stored
        return image
    return image if turn is None else image.transpose(turn)


def _unsigned(image: Image.Image) -> Image.Image:
    """Mend a TIFF whose unsigned 32-bit levels Pillow has read as signed, which turns the brighter half negative."""
    if image.mode != "I" or image.format != "TIFF" or image.getexif().get(ExifTags.Base.SampleFormat, 1) != 1:
        return image
    levels = np.asarray(image)
    return Image.fromarray((levels.view(np.uint32) >> 16).astype(np.uint16)) if levels.min() < 0 else image


def is_usable(path: Path) -> bool:
    """Whether a file is an image of a usable size, as far as its header shows."""
    try:
        _must_be_file(path)
        with _opened(path, path) as image:
            check_size(Size(*image.size), path)
    except ImageError:
        return False
    return True


def check_size(size: Size, name: Path | str) -> None:
    if min(at_most(size, CANVAS)) < MIN_SIDE:
        raise ImageError(f"{name}: at {size.width}×{size.height} it is too small or too narrow to edit")


@contextmanager
def _opened(file: Path | io.BytesIO, name: Path | str) -> Iterator[Image.Image]:
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise ImageError(f"{name}: it is over the limit of {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError as error:
        raise ImageError(f"{name}: not an image in a known format") from error
    except _DAMAGE as error:
        raise ImageError(f"{name}: cannot be decoded ({error})") from error


def resize(pixels: Pixels, size: Size) -> Pixels:
    if size_of(pixels) == size:
        return pixels
    return np.array(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS))


def to_canvas(photo: Pixels) -> Pixels:
    """The photo scaled to fit the canvas and padded with grey: no crop, no stretch."""
    place = placement(size_of(photo))
    canvas = np.full((CANVAS, CANVAS, 3), PADDING_GREY, np.uint8)
    canvas[place.slices] = resize(photo, place.size)
    return canvas


def to_jpeg(pixels: Pixels, quality: int = JPEG_QUALITY) -> bytes:
    """Encode without chroma subsampling, so that each 8×8 block decodes from its own pixels alone."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality, subsampling=0)
    return buffer.getvalue()


def blank_canvas() -> bytes:
    return to_jpeg(np.full((CANVAS, CANVAS, 3), PADDING_GREY, np.uint8))


def is_canvas(data: bytes) -> bool:
    """Whether a file is a JPEG of the canvas's size, with nothing that changes how it is shown."""
    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        is_bare = not image.info.keys() & {"exif", "xmp", "icc_profile"}
        return image.format == "JPEG" and image.size == (CANVAS, CANVAS) and is_bare


def to_png(pixels: Pixels) -> bytes:
    return bytes(cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1])


def to_lab(pixels: NDArray[np.generic]) -> Floats:
    """The colours in CIELAB, where a distance of about 2 is just visible."""
    return cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def differs(one: Pixels, other: Pixels) -> Mask:
    return cv2.inRange(cv2.absdiff(one, other), (0, 0, 0), (0, 0, 0)) == 0


def bounding_box(mask: Mask) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(x, y, x + width, y + height)
