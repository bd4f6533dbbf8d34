"""ROC and precision-recall over all pixels of a split, from histograms to keep memory flat."""

import numpy as np

BINS = 4096
LOGIT_LIMIT = 16


class PixelCurves:
    def __init__(self) -> None:
        self.counts = np.zeros((2, BINS), np.int64)

    def add(self, probability: np.ndarray, truth: np.ndarray) -> None:
        # Bins are even in the logit, since most probabilities crowd at 0 and 1.
        with np.errstate(divide="ignore"):
            logit = np.log(probability) - np.log(np.maximum(1 - probability, 0))
        scaled = (logit + LOGIT_LIMIT) * (BINS / (2 * LOGIT_LIMIT))
        bins = scaled.clip(0, BINS - 1).astype(np.intp) + BINS * truth
        self.counts += np.bincount(bins.ravel(), minlength=2 * BINS).reshape(2, BINS)

    def auc(self) -> float | None:
        if not self._has_both_classes():
            return None
        false_positive_rate, recall, _ = self._rates()
        return float(np.trapezoid(np.r_[0, recall], np.r_[0, false_positive_rate]))

    def points(self, spacing: float = 0.01) -> list[dict[str, float]]:
        """From the highest threshold down, thinned to about one point each `spacing` of curve."""
        if not self._has_both_classes():
            return []
        rates = self._rates()
        travelled = np.abs(np.diff(rates, prepend=rates[:, :1])).sum(0).cumsum()
        _, kept = np.unique(travelled // spacing, return_index=True)
        keys = ("false_positive_rate", "recall", "precision")
        rows = rates.T[np.union1d(kept, [len(travelled) - 1])].round(5).tolist()
        return [dict(zip(keys, row, strict=True)) for row in rows]

    def _has_both_classes(self) -> bool:
        return bool(self.counts.sum(1).all())

    def _rates(self) -> np.ndarray:
        false, true = self.counts[:, self.counts.any(0)][:, ::-1].cumsum(1)
        return np.stack([false / false[-1], true / true[-1], true / (true + false)])
