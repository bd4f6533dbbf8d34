import numpy as np
import pytest

from thyroseg.data.phantom import generate_phantoms, make_phantom
from thyroseg.data.raw import read_raw_index


@pytest.mark.parametrize("seed", range(10))
def test_a_dark_nodule_lies_in_the_gland(seed):
    phantom = make_phantom(seed)
    assert phantom.nodule.any() and not (phantom.nodule & ~phantom.gland).any()
    assert (
        phantom.image[phantom.nodule].mean()
        < 0.8 * phantom.image[phantom.gland & ~phantom.nodule].mean()
    )


def test_the_set_is_seeded_and_saved_as_made(raw, tmp_path):
    manifest = generate_phantoms(tmp_path, 25)
    assert manifest == read_raw_index(raw)
    image, mask = manifest.samples[3].image_and_mask(raw)
    np.testing.assert_array_equal(image, make_phantom(3).image)
    np.testing.assert_array_equal(mask, make_phantom(3).nodule)
    assert len({path.read_bytes() for path in (raw / "images").iterdir()}) == 25


@pytest.mark.parametrize("seed", range(10))
def test_the_lobe_lies_between_the_trachea_and_the_carotid_and_under_muscle(seed):
    phantom = make_phantom(seed)
    parts = (phantom.trachea, phantom.gland, phantom.carotid)
    trachea, lobe, carotid = (np.argwhere(part).mean(0)[1] for part in parts)
    assert (trachea - lobe) * (carotid - lobe) < 0
    top = phantom.gland[:, int(lobe)].argmax()
    muscle = phantom.image[top * 6 // 10 : top * 9 // 10, int(lobe) - 20 : int(lobe) + 20]
    tissue = phantom.image[phantom.gland & ~phantom.nodule].mean()
    assert phantom.image[phantom.carotid].mean() < muscle.mean() < 0.7 * tissue
