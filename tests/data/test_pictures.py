import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from qnb.data import pictures

GREY = np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8)
DEEP = GREY.astype(np.uint16) * 257


def shuffled_palette():
    order = np.random.default_rng(1).permutation(256).astype(np.uint8)
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[GREY])
    image.putpalette(np.repeat(order, 3).tobytes())
    return image


def read(path):
    return pictures.grey(pictures.read(path)[0])


@pytest.mark.parametrize("suffix", ["png", "TIF", "bmp"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_every_mode_and_format_gives_the_same_grey(tmp_path, mode, suffix):
    image = shuffled_palette() if mode == "P" else Image.fromarray(GREY).convert(mode)
    image.save(tmp_path / f"a.{suffix}")
    np.testing.assert_allclose(read(tmp_path / f"a.{suffix}"), GREY / 255, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("16.png", lambda path: Image.fromarray(DEEP).save(path)),
        ("alpha.png", lambda path: Image.fromarray(GREY).convert("LA").save(path)),
        ("16.tif", lambda path: tifffile.imwrite(path, DEEP)),
        ("big_endian.tif", lambda path: tifffile.imwrite(path, DEEP, byteorder=">")),
        ("48.tif", lambda path: tifffile.imwrite(path, np.dstack([DEEP] * 3))),
        ("float.tif", lambda path: tifffile.imwrite(path, (GREY / 255).astype("f4"))),
        ("white.tif", lambda path: tifffile.imwrite(path, ~GREY, photometric="miniswhite")),
        ("white16.tif", lambda path: tifffile.imwrite(path, ~DEEP, photometric="miniswhite")),
        ("lzw.tif", lambda path: Image.fromarray(DEEP).save(path, compression="tiff_lzw")),
        ("cmyk.tif", lambda path: Image.fromarray(GREY).convert("CMYK").save(path)),
        ("misnamed.jpg", lambda path: Image.fromarray(GREY).save(path, "png")),
    ],
)
def test_other_depths_give_the_same_grey(tmp_path, name, save):
    save(tmp_path / name)
    np.testing.assert_allclose(read(tmp_path / name), GREY / 255, atol=1e-7)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("channels", [3, 4])
def test_sixteen_bit_colour_in_a_tiff_keeps_every_bit(tmp_path, channels, order, compression):
    samples = np.random.default_rng(0).integers(0, 4096, (5, 6, channels), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", samples, byteorder=order, compression=compression)
    np.testing.assert_array_equal(pictures.read(tmp_path / "a.tif")[0], samples)


def test_sixteen_bit_colour_in_a_png_keeps_every_bit(tmp_path):
    samples = np.random.default_rng(0).integers(0, 65536, (5, 6, 3)).astype(">u2")
    chunks = [  # Pillow cannot write such a file.
        b"IHDR" + struct.pack(">2I5B", 6, 5, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in samples)),
        b"IEND",
    ]
    body = b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    np.testing.assert_array_equal(pictures.read(tmp_path / "a.png")[0], samples)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_upright(tmp_path, suffix, orientation):
    image = Image.fromarray(GREY)
    image.getexif()[274] = orientation
    image.save(tmp_path / f"a.{suffix}", exif=image.getexif(), quality=100)
    upright = ImageOps.exif_transpose(image)
    samples, size = pictures.read(tmp_path / f"a.{suffix}")
    assert size == upright.size
    np.testing.assert_allclose(samples.astype(int), upright, atol=2 * (suffix == "jpg"))


def test_what_is_transparent_is_white_whatever_colour_it_hides(tmp_path):
    Image.new("RGBA", (4, 4), (9, 99, 9, 0)).save(tmp_path / "a.png")
    np.testing.assert_allclose(read(tmp_path / "a.png"), 1)


def test_a_stack_is_refused_but_a_thumbnail_page_is_not(tmp_path):
    image = Image.fromarray(GREY)
    image.save(tmp_path / "stack.tif", save_all=True, append_images=[image])
    image.save(tmp_path / "one.tif", save_all=True, append_images=[image.reduce(4)])
    with pytest.raises(ValueError, match="stack of 2"):
        pictures.read(tmp_path / "stack.tif")
    np.testing.assert_array_equal(pictures.read(tmp_path / "one.tif")[0], GREY)


def test_a_huge_picture_is_refused_before_it_is_decoded(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match="9000 × 9000"):
        pictures.read(tmp_path / "a.png")


@pytest.mark.parametrize("samples", [GREY.astype(int), GREY * 1.0, np.full((2, 2), np.nan)])
def test_values_without_a_known_white_are_refused(samples):
    with pytest.raises(ValueError, match="white is unknown"):
        pictures.grey(samples)


def test_a_thumbnail_is_the_mean_of_each_block():
    samples = np.random.default_rng(0).integers(0, 256, (600, 40), np.uint8)
    expected = samples.reshape(4, 150, 4, 10).mean(axis=(1, 3)) / 255
    np.testing.assert_allclose(pictures.thumbnail(samples, 4), expected, atol=1e-6)


def test_links_that_loop_are_followed_once(tmp_path):
    for name, other in ["ab", "ba"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "x.png").touch()
        (tmp_path / name / "link").symlink_to(tmp_path / other)
    assert len(pictures.find(tmp_path / "a")[0]) == 2
