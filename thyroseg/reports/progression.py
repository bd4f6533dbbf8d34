"""What paper B derives from its Table 2. Each takes scores with a row for each epoch."""

from itertools import pairwise

import pandas as pd


def differences(scores: pd.DataFrame) -> pd.DataFrame:
    """Table 3: from each milestone to the next, in percentage points."""
    return _by_interval(100 * scores.diff())


def best(scores: pd.DataFrame) -> pd.DataFrame:
    """Table 4: each metric's highest value, and the first epoch that has it."""
    return pd.DataFrame({"value": scores.max(), "epoch": scores.idxmax()})


def gain_since_first(scores: pd.DataFrame) -> pd.DataFrame:
    """Per cent of the first milestone's score. Its last row is Table 5."""
    return 100 * (scores / scores.iloc[0].where(lambda first: first > 0) - 1)


def rate_of_change(scores: pd.DataFrame) -> pd.DataFrame:
    """Figure 11: percentage points an epoch."""
    return differences(scores).div(scores.index.diff()[1:].to_numpy(float), axis=0)


def mean_change(scores: pd.DataFrame) -> pd.Series:
    """Figure 13: the mean over the metrics of each interval's change, in per cent."""
    return _by_interval(100 * (scores / scores.where(scores > 0).shift() - 1)).mean(axis=1)


def _by_interval(changes: pd.DataFrame) -> pd.DataFrame:
    return changes.iloc[1:].set_axis([f"{a} to {b}" for a, b in pairwise(changes.index)])
