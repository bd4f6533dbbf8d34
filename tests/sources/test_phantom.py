import numpy as np
import pytest

from thyroseg.sources.phantom import generate_phantoms, make_phantom
from thyroseg.sources.raw import read_manifest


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
    assert manifest == read_manifest(raw)
    image, mask = manifest.samples[3].image_and_mask(raw)
    np.testing.assert_array_equal(image, make_phantom(3).image)
    np.testing.assert_array_equal(mask, make_phantom(3).nodule)
    assert len({path.read_bytes() for path in (raw / "images").iterdir()}) == 25
