"""Bootstrap intervals. They resample patients or loops, as one patient's scans are much alike."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import bootstrap
from scipy.stats import t as student

from thyroseg.evaluation.image import ImageScore

RESAMPLES, RESAMPLES_AT_A_TIME = 2000, 10
# How often a difference must show, to count as detectable.
POWER = 0.8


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


class Comparison(NamedTuple):
    difference: Estimate
    detectable: float | None
    """None for one patient."""


def estimate(values: Sequence[float], scans: Sequence[ImageScore] = ()) -> Estimate:
    """Gives the values' mean with its seeded 95% interval. `scans` tell which are one patient's."""
    sums, counts = _sum_by_patient(values, scans)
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


def compare(ours: Sequence[ImageScore], theirs: Sequence[ImageScore], metric: str) -> Comparison:
    """Compares two models on the same scans. Each resample takes its patients from both."""
    pairs = zip(ours, theirs, strict=True)
    return compare_values([getattr(a, metric) - getattr(b, metric) for a, b in pairs], ours)


def compare_values(differences: Sequence[float], scans: Sequence[ImageScore]) -> Comparison:
    """Gives the mean difference, and the least that a paired test of these patients would show."""
    mean, (sums, counts) = estimate(differences, scans), _sum_by_patient(differences, scans)
    if (patients := len(sums)) < 2:
        return Comparison(mean, None)
    variance = np.square(sums - mean.value * counts).sum() * patients / (patients - 1)
    reach = student.ppf([0.975, POWER], patients - 1).sum()
    return Comparison(mean, float(reach * np.sqrt(variance) / counts.sum()))


def word_detectable(detectable: float, metric: str, patients: int) -> str:
    """Says what "cannot be told apart" leaves open."""
    return (
        f"{patients} patients would show a true difference of {detectable:.4f} {metric} four times "
        "in five, and a smaller one less often."
    )


def count_groups(scans: Sequence[ImageScore]) -> int:
    return len({scan.group or place for place, scan in enumerate(scans)})


def _sum_by_patient(values: Sequence[float], scans: Sequence[ImageScore]) -> np.ndarray:
    """Gives a row of each patient's sum, and a row of their counts."""
    members = defaultdict(list)
    for place, value in enumerate(values):
        members[(scans and scans[place].group) or place].append(value)
    return np.array(sorted((math.fsum(own), len(own)) for own in members.values())).T
