import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.builders import ellipse, encoded, simple_scan
from thyroseg.errors import UserError
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.reading import read_frames, read_mask

GREY = simple_scan()
IMAGE = Image.fromarray(GREY)
WIDE = GREY.astype(np.uint16)


def frames(content):
    return list(read_frames(io.BytesIO(content)))


def shuffled_palette():
    order = np.random.default_rng(0).permutation(256)
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[GREY])
    image.putpalette(np.repeat(order, 3).tolist())
    return image


def rotated(kind, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(np.rot90(GREY), kind, exif=exif, **options)


def deep_colour(extension, factor):
    return cv2.imencode(extension, np.dstack([WIDE * factor] * 3))[1].tobytes()


LOSSLESS = {
    **{
        f"{kind} {mode}": encoded(IMAGE.convert(mode), kind)
        for kind, modes in {
            "PNG": ("L", "LA", "RGB", "RGBA"),
            "BMP": ("L", "RGB", "RGBA"),
            "TIFF": ("L", "RGB", "RGBA", "CMYK"),
        }.items()
        for mode in modes
    },
    **{f"{kind} palette": encoded(shuffled_palette(), kind) for kind in ("PNG", "BMP", "TIFF")},
    **{
        f"{kind} x{n}": encoded(WIDE * n, kind) for kind in ("PNG", "TIFF") for n in (1, 4, 16, 257)
    },
    **{f"{kind} colour x{n}": deep_colour(kind, n) for kind in (".png", ".tif") for n in (16, 257)},
    "12 bits at full range": encoded(np.rint(GREY / 255 * 4095).astype(np.uint16)),
    "big-endian": encoded(
        Image.frombytes("I;16B", IMAGE.size, (WIDE * 257).astype(">u2").tobytes()), "TIFF"
    ),
    "white is zero": encoded(65535 - WIDE * 257, "TIFF", tiffinfo={262: 0}),
    "float": encoded((GREY / 255).astype(np.float32), "TIFF"),
    "LZW": encoded(GREY, "TIFF", compression="tiff_lzw"),
    "rotated PNG": rotated("PNG"),
    "rotated TIFF": rotated("TIFF"),
}
LOSSY = {
    **{mode: encoded(IMAGE.convert(mode), "JPEG", quality=100) for mode in ("L", "RGB", "CMYK")},
    "rotated": rotated("JPEG", quality=100),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_every_lossless_form_gives_the_same_pixels(form):
    (frame,) = frames(LOSSLESS[form])
    np.testing.assert_array_equal(frame.grey, GREY, strict=True)


@pytest.mark.parametrize("form", LOSSY)
def test_every_jpeg_form_gives_nearly_the_same_pixels(form):
    (frame,) = frames(LOSSY[form])
    assert np.abs(frame.grey.astype(int) - GREY).max() <= 2


def test_each_page_of_a_tiff_is_a_frame():
    content = encoded(GREY, "TIFF", save_all=True, append_images=[Image.fromarray(GREY[::-1])])
    first, second = frames(content)
    assert (first.number, second.number, second.count) == (1, 2, 2)
    np.testing.assert_array_equal(second.grey, GREY[::-1])


@pytest.mark.parametrize("form", [*LOSSLESS, *LOSSY])
def test_a_cut_off_file_is_refused_quietly(form, capfd):
    content = (LOSSLESS | LOSSY)[form]
    for length in (20, len(content) // 2):
        with pytest.raises(UnreadableScan, match="cut off"):
            frames(content[:length])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"%PDF-1.7" * 40, "not a PNG")])
def test_what_is_no_picture_is_named(content, cause):
    with pytest.raises(UnreadableScan, match=cause):
        frames(content)


@pytest.mark.parametrize("side", [8001, 10_000, 60_000])
def test_a_huge_frame_is_refused_from_its_header(side):
    content = bytearray(encoded(GREY))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(UnreadableScan, match="64 megapixels"):
        frames(content)


MASK = ellipse((60, 80), (30, 30), (9, 6))


def with_palette(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    "content",
    [
        encoded(MASK),
        encoded(MASK.astype(np.uint8)),
        encoded(MASK.astype(np.uint16)),
        encoded(MASK * np.uint8(255)),
        encoded(MASK * np.uint8(255), "JPEG", quality=75),
        encoded(MASK[..., None] * np.array([255, 0, 0], np.uint8)),
        encoded(with_palette(MASK, [68, 1, 84, 0, 0, 20])),
        encoded(with_palette(~MASK, [255, 0, 0, 0, 0, 0])),
        encoded(MASK[..., None] * np.array([0, 0, 0, 128], np.uint8)),
    ],
    ids=[
        "1 bit",
        "0/1",
        "0/1 in 16 bits",
        "0/255",
        "JPEG",
        "red",
        "palette",
        "red first",
        "clear layer",
    ],
)
def test_every_form_of_a_mask_reads_the_same(tmp_path, content):
    (tmp_path / "mask").write_bytes(content)
    np.testing.assert_array_equal(read_mask(tmp_path / "mask"), MASK)


def test_a_mask_with_several_labels_is_not_guessed_at(tmp_path):
    (tmp_path / "m.png").write_bytes(encoded(MASK.astype(np.uint8) + np.roll(MASK, 4)))
    with pytest.raises(UserError, match=r"m.png: holds several labels \(0, 1, 2\)"):
        read_mask(tmp_path / "m.png")
