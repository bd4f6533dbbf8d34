"""Each augmentation alone, on a dark ellipse in speckle."""

import cv2
import numpy as np
import pytest

from tests.builders import ellipse, scan_of, settings_with
from thyroseg.settings.train import Augmentation
from thyroseg.training import scanner_looks
from thyroseg.training.augmentation import Augmenter

NODULE = ellipse((128, 128), (40, 60), (22, 14))
IMAGE, MASK = scan_of(NODULE), NODULE * np.uint8(255)
SEEDS = range(30)


def results(image=IMAGE, mask=MASK, **settings):
    augment = Augmenter(Augmentation(**settings))
    return [augment(image, mask, seed) for seed in SEEDS]


def test_a_close_up_keeps_the_whole_nodule_under_its_mask():
    shares = []
    for image, mask in results(close_up=1):
        assert ((image < 102) != (mask > 127)).mean() < 0.005
        # An ellipse that is cut off fills more of its box.
        _, _, width, height = cv2.boundingRect((mask > 127).view(np.uint8))
        assert (mask > 127).sum() / (width * height) == pytest.approx(np.pi / 4, abs=0.06)
        shares.append(mask.mean() / MASK.mean())
    assert min(shares) > 0.99 and max(shares) > 2.5


def test_a_nodule_free_sample_has_none_in_image_or_mask():
    assert all(image.min() > 140 and not mask.any() for image, mask in results(nodule_free=1))


def test_a_nodule_that_leaves_no_room_stays():
    wide = ellipse((128, 128), (64, 60), (50, 14)) * np.uint8(255)
    assert all(np.array_equal(mask, wide) for _, mask in results(mask=wide, nodule_free=1))


def test_calipers_on_the_outline_go_and_a_calcification_stays():
    marked = np.minimum(IMAGE, 120)
    for end in ((18, 60), (62, 60)):
        cv2.drawMarker(marked, end, 255, cv2.MARKER_CROSS, 6)
    marked[60, 40] = 255
    image, mask = results(marked, erase_calipers=1)[0]
    assert np.argwhere(image > 140).tolist() == [[60, 40]] and np.array_equal(mask, MASK)


def test_false_calipers_are_thin_bright_and_blind_to_the_nodule():
    dim = IMAGE // 2
    drawn, elsewhere = results(dim, false_calipers=1), results(dim, MASK.T, false_calipers=1)
    for (image, mask), (same, _) in zip(drawn, elsewhere, strict=True):
        assert 0 < (image != dim).mean() < 0.02 and (image >= dim).all()
        assert np.array_equal(image, same) and np.array_equal(mask, MASK)


def test_fading_lowers_the_nodules_contrast_and_never_turns_it_over():
    def contrast(image):
        return image[~NODULE].mean() - image[NODULE].mean()

    left = [contrast(image) / contrast(IMAGE) for image, _ in results(fade=1)]
    assert 0.25 < min(left) < 0.5 and 0.85 < max(left) <= 1


@pytest.mark.parametrize(
    ("change", "most"), [(scanner_looks.add_speckle, 0.3), (scanner_looks.shade, 0.3)]
)
def test_a_gain_stays_within_its_setting_and_leaves_black_black(change, most):
    flat = np.full((128, 128), 100, np.uint8)
    spreads = [(change(flat, most, np.random.default_rng(seed)) / 100).std() for seed in SEEDS]
    assert most / 3 < max(spreads) <= most + 0.01
    assert not change(0 * flat, most, np.random.default_rng(0)).any()


def test_most_samples_keep_their_texture():
    changed = [not np.array_equal(image, IMAGE) for image, _ in results(blur=0.02)]
    assert 0 < sum(changed) < len(changed) / 2


@pytest.mark.parametrize("fill", [0, 255])
def test_the_shipped_recipe_takes_empty_and_full_masks(fill):
    augment = Augmenter(settings_with({"recipe": "shipped"}).train.recipe.augment)
    for seed in range(60):
        image, mask = augment(IMAGE, np.full_like(MASK, fill), seed)
        assert image.shape == mask.shape == IMAGE.shape and image.dtype == np.uint8
        assert mask.max() == fill
        assert np.array_equal(image, augment(IMAGE, np.full_like(MASK, fill), seed)[0])
