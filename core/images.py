"""Decoding photos, laying them on the canvas, and the one encoder that both worlds share."""

import io
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from crossworld.errors import ImageError
from crossworld.geometry import CANVAS, Box, Size, at_most, fit, placement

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


def decode(data: bytes, path: Path | str, longest: int | None = CANVAS, at_least: int = 2 * CANVAS) -> Pixels:
    """The photo upright in 8-bit RGB, scaled down if a side is over `longest`. It is never scaled up.

    A large JPEG is decoded at a fraction of its size, as long as that leaves `at_least` pixels each way.
    """
    with _opened(io.BytesIO(data), path) as image:
        image.draft(None, (at_least, at_least))
        pixels = _as_rgb(ImageOps.exif_transpose(image))
    return resize(pixels, fit(size_of(pixels), longest)) if longest and max(size_of(pixels)) > longest else pixels


def check(image: Path | bytes, name: Path | str) -> None:
    """Refuse what the header alone shows to be unusable."""
    if isinstance(image, Path):
        _must_be_file(image)
    with _opened(image if isinstance(image, Path) else io.BytesIO(image), name) as opened:
        check_size(Size(*opened.size), name)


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
    except (OSError, ValueError, SyntaxError) as error:
        raise ImageError(f"{name}: cannot be decoded ({error})") from error


def _as_rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("RGB"))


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
    """Without chroma subsampling, each 8×8 block decodes from its own pixels alone."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality, subsampling=0)
    return buffer.getvalue()


def blank_canvas() -> bytes:
    return to_jpeg(np.full((CANVAS, CANVAS, 3), PADDING_GREY, np.uint8))


def is_canvas(data: bytes) -> bool:
    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        return image.format == "JPEG" and image.size == (CANVAS, CANVAS) and not image.getexif()


def to_png(pixels: Pixels) -> bytes:
    return bytes(cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1])


def to_lab(pixels: NDArray[np.generic]) -> Floats:
    """CIELAB, where a distance of about 2 is just visible."""
    return cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def differs(one: Pixels, other: Pixels) -> Mask:
    return cv2.inRange(cv2.absdiff(one, other), (0, 0, 0), (0, 0, 0)) == 0


def bounding_box(mask: Mask) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(x, y, x + width, y + height)
