import numpy as np
import pytest
import scenes
from PIL import Image

from crossworld import images
from crossworld.errors import ImageError
from crossworld.geometry import Box

PHOTO = scenes.scene(0)


@pytest.mark.parametrize(("mode", "suffix"), [("CMYK", "jpg"), ("P", "png"), ("RGBA", "png"), ("RGB", "webp")])
def test_colour_modes_read_as_the_same_photo(tmp_path, mode, suffix):
    Image.fromarray(PHOTO).convert(mode, palette=Image.Palette.ADAPTIVE).save(path := tmp_path / f"a.{suffix}")
    assert np.abs(images.load(path).astype(int) - PHOTO).mean() < 4


def test_sixteen_bit_grey_keeps_its_tones_and_transparency_becomes_white(tmp_path):
    Image.fromarray(PHOTO[..., 1].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert (images.load(tmp_path / "deep.png")[..., 0] == PHOTO[..., 1]).all()
    Image.new("RGBA", (40, 40)).save(tmp_path / "clear.png")
    assert images.load(tmp_path / "clear.png").min() == 255


def test_exif_turns_are_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PHOTO)).save(tmp_path / "a.png", exif=exif)
    assert (images.load(tmp_path / "a.png") == PHOTO).all()


def test_the_canvas_pads_and_neither_crops_nor_stretches():
    canvas = images.to_canvas(np.zeros((100, 400, 3), np.uint8))
    assert canvas.shape == (1024, 1024, 3) and images.bounding_box(canvas[..., 0] == 0) == Box(0, 384, 1024, 640)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path):
    (tmp_path / "huge.ppm").write_bytes(b"P6 13000 13000 255\n")
    with pytest.raises(ImageError, match="over the limit"):
        images.load(tmp_path / "huge.ppm")
