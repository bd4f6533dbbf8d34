import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.builders import encoded, simple_scan
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.reading import read_frames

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


def with_white_text(grey, factor, white):
    """The letters' soft edges take every value between black and white."""
    ink = np.zeros((260, 300), np.uint8)
    cv2.putText(ink, "L12-5 DOE JANE", (4, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2, cv2.LINE_AA)
    frame = np.rint(ink / 255 * white).astype(np.uint16)
    frame[30:38, :200] = white
    frame[50:250, 30:270] = grey.astype(np.uint16) * factor
    return frame


@pytest.mark.parametrize(
    ("factor", "white"), [(1, 65535), (4, 65535), (16, 65535), (4, 4095), (257, 65535)]
)
def test_white_text_does_not_darken_deep_tissue(factor, white):
    (frame,) = frames(encoded(with_white_text(GREY, factor, white)))
    np.testing.assert_array_equal(frame.grey[50:250, 30:270], GREY)


def test_a_dark_scan_with_a_few_bright_echoes_is_not_brightened():
    dark = np.random.default_rng(0).exponential(14, GREY.shape).clip(0, 255).astype(np.uint8)
    (frame,) = frames(encoded(dark.astype(np.uint16) * 257))
    np.testing.assert_array_equal(frame.grey, dark)


def test_a_deep_tiffs_pages_share_one_scale():
    content = encoded(WIDE * 4, "TIFF", save_all=True, append_images=[Image.fromarray(WIDE)])
    np.testing.assert_array_equal([frame.grey for frame in frames(content)], [GREY, GREY // 4])
