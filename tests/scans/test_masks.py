import cv2
import numpy as np
import pytest
from PIL import Image

from tests.builders import ellipse, encoded, phantom
from thyroseg.common.errors import UserError
from thyroseg.scans.masks import read_mask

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


NODULE, GLAND = (ellipse((200, 240), (120, 100), radii) for radii in ((40, 30), (90, 70)))
WHITE = NODULE * np.uint8(255)
RED, GREEN, BROWN, CLEAR = (255, 0, 0, 255), (0, 128, 0, 255), (120, 80, 40, 255), (0, 0, 0, 0)
BLACK, PAPER = (0, 0, 0, 255), (255, 255, 255, 255)


def painted(nodule, background, gland=None):
    colours = np.array([background, gland or background, nodule], np.uint8)
    return colours[GLAND.astype(int) + NODULE]


def with_clear_row(pixels):
    return np.concatenate([0 * pixels[:1], pixels[1:]])


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        (tmp_path / "m").write_bytes(content if isinstance(content, bytes) else encoded(content))
        return read_mask(tmp_path / "m")

    return read_content


ON_A_GROUND = {
    "black on white": 255 - WHITE,
    "black on white in 1 bit": ~NODULE,
    "black on white in colour": painted(BLACK, PAPER),
    "red on white": painted(RED, PAPER),
    "red on a brown of its grey": painted(RED, BROWN)[..., :3],
    "yellow on purple": painted((253, 231, 37, 255), (68, 1, 84, 255)),
    "black on blue": painted(BLACK, (0, 0, 255, 255)),
    "dark blue on black": painted((0, 0, 128, 255), BLACK),
    "white on black with a clear row": with_clear_row(painted(PAPER, BLACK)),
    "red on a clear layer that hides white": painted(RED, (255, 255, 255, 0)),
    "white on a clear layer that hides white": painted(PAPER, (255, 255, 255, 0)),
    "faint red on a clear layer": painted((255, 0, 0, 60), CLEAR),
    "red first on a white palette": encoded(with_palette(~NODULE, [255, 0, 0, 255, 255, 255])),
}


@pytest.mark.parametrize("form", ON_A_GROUND)
def test_any_paint_on_any_ground(read, form):
    np.testing.assert_array_equal(read(ON_A_GROUND[form]), NODULE)


@pytest.mark.parametrize("form", ["black on white in colour", "red on white", "yellow on purple"])
def test_the_same_as_jpeg(read, form):
    mask = read(encoded(ON_A_GROUND[form][..., :3], "JPEG", quality=90))
    assert (mask ^ NODULE).sum() < 0.03 * NODULE.sum()


def outline(thickness, arcs=((0, 360),), ground=None):
    pixels = np.zeros_like(WHITE) if ground is None else cv2.resize(ground, (240, 200))
    for start, end in arcs:
        cv2.ellipse(pixels, (120, 100), (40, 30), 0, start, end, 255, thickness)
    return pixels


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (painted(RED, BLACK, gland=GREEN), "#008000 and #ff0000 are two labels"),
        (painted(RED, PAPER, gland=GREEN), "#008000 and #ff0000 are two labels"),
        (painted(RED, CLEAR, gland=(0, 255, 0, 255)), "several labels"),
        (painted((2, 2, 2, 255), CLEAR, gland=(1, 1, 1, 255)), "several labels"),
        (painted(RED, CLEAR, gland=(0, 255, 0, 60)), "several labels"),
        (painted(RED, CLEAR, gland=(255, 0, 0, 100)), "several labels"),
        (np.full_like(WHITE, 255), "edge to edge"),
        (np.ones_like(WHITE), "edge to edge"),
        ((~NODULE).astype(np.uint8), "edge to edge"),
        (painted(RED, RED), "edge to edge"),
        (255 - np.roll(WHITE, 110, axis=1), "edge to edge"),
        (outline(1), "is an outline"),
        (outline(4), "is an outline"),
        (255 - outline(2), "is an outline"),
        (outline(2, [(0, 320)]), "is an outline"),
        (outline(1, [(start, start + 12) for start in range(0, 360, 18)]), "is an outline"),
        (outline(2, ground=phantom(0).image), "shows the scan"),
        (outline(-1, ground=phantom(0).image), "shows the scan"),
        (encoded(outline(-1, ground=phantom(1).image), "JPEG"), "shows the scan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_a_filled_nodule_is_refused(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "mask",
    [
        np.zeros_like(NODULE),
        ellipse(NODULE.shape, (120, 100), (130, 95)),
        ellipse(NODULE.shape, (0, 0), (90, 70)),
        ellipse(NODULE.shape, (120, 100), (70, 6), degrees=30),
        NODULE & ~ellipse(NODULE.shape, (120, 100), (18, 14)),
        ellipse(NODULE.shape, (30, 30), (6, 5)) | ellipse(NODULE.shape, (200, 170), (3, 3)),
    ],
    ids=["empty", "huge", "in a corner", "flat", "with a cyst left out", "two small ones"],
)
def test_unusual_nodules_are_read(read, mask):
    np.testing.assert_array_equal(read(mask), mask)


def test_every_true_mask_of_tn3k_is_read(tn3k):
    files = sorted(tn3k.rglob("trainval-mask/*.jpg"))[::4]
    assert files and all(read_mask(file).any() for file in files)
