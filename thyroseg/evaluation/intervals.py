"""Bootstrap intervals. They resample patients or loops, as one patient's scans are much alike."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import bootstrap

from thyroseg.evaluation.image import ImageScore

RESAMPLES, RESAMPLES_AT_A_TIME = 2000, 10


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def direction(self) -> str:
        """Of a difference."""
        return "higher" if self.low > 0 else "lower" if self.high < 0 else "cannot be told apart"

    def as_difference(self) -> str:
        return f"{self.value:+.4f} ({self.low:+.4f} to {self.high:+.4f}), {self.direction}"


def estimate(values: Sequence[float], scans: Sequence[ImageScore] = ()) -> Estimate:
    """The mean of a value for each scan, with its 95% percentile interval.

    `scans` tell which values are one patient's. It is seeded, and blind to their order.
    """
    members = defaultdict(list)
    for place, value in enumerate(values):
        members[(scans and scans[place].group) or place].append(value)
    sums, counts = np.array(sorted((math.fsum(own), len(own)) for own in members.values())).T
    mean = math.fsum(values) / len(values)
    if np.ptp(sums / counts) == 0:  # SciPy refuses one value, and warns of equal ones.
        return Estimate(mean, mean, mean)
    low, high = bootstrap(
        (sums, counts),
        lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
        paired=True,
        n_resamples=RESAMPLES,
        batch=RESAMPLES_AT_A_TIME,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(mean, float(low), float(high))


def difference(ours: Sequence[ImageScore], theirs: Sequence[ImageScore], metric: str) -> Estimate:
    """A paired bootstrap: both list the same scans, and each resample takes them from both."""
    pairs = zip(ours, theirs, strict=True)
    return estimate([getattr(one, metric) - getattr(other, metric) for one, other in pairs], ours)


def count_groups(scans: Sequence[ImageScore]) -> int:
    return len({scan.group or place for place, scan in enumerate(scans)})
