"""A data set of seeded phantoms, with gland and nodule masks."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path

import numpy as np
from PIL import Image

from thyroseg.common.threads import in_threads
from thyroseg.data.anatomy import Phantom, make_phantom
from thyroseg.data.healthy import HealthyScans
from thyroseg.data.raw import GLANDS, RawIndex, Sample, numbered_sample, write_raw_index
from thyroseg.scans.frame import Frame

TEST_SHARE = 0.2
CREDIT = "generated phantoms, not real scans"


def generate_phantoms(raw: Path, count: int, glands: bool = False) -> RawIndex:
    tests = round(count * TEST_SHARE)
    trainval = [numbered_sample("trainval", index, ".png") for index in range(count - tests)]
    test = [numbered_sample("test", index, ".png") for index in range(tests)]
    if glands:
        # Other phantoms, as TG3K's scans are not TN3K's.
        _write(raw / GLANDS, trainval, first_seed=count, mask_of=attrgetter("gland"))
    return _write(raw, trainval + test, first_seed=0, mask_of=attrgetter("nodule"))


def generate_healthy_phantoms(count: int) -> HealthyScans:
    """Generates half as many to train on, and a tenth to hold out, from seeds after the others'."""

    def generate(first_seed: int, number: int) -> Iterator[Frame]:
        for seed in range(first_seed, first_seed + number):
            yield Frame(make_phantom(seed, healthy=True).image)

    return HealthyScans(generate(2 * count, count // 2), generate(3 * count, count // 10), CREDIT)


def _write(
    raw: Path, samples: list[Sample], first_seed: int, mask_of: Callable[[Phantom], np.ndarray]
) -> RawIndex:
    for kind in ("images", "masks"):
        (raw / kind).mkdir(parents=True)

    def write(numbered: tuple[int, Sample]) -> Sample:
        seed, sample = numbered
        phantom = make_phantom(seed)
        for kind, pixels in (("images", phantom.image), ("masks", mask_of(phantom))):
            Image.fromarray(pixels).save(raw / kind / sample.file, compress_level=1)
        return sample

    written = list(in_threads(write, enumerate(samples, first_seed)))
    return write_raw_index(raw, "phantom", CREDIT, written)
