"""The metrics, held against MONAI, scikit-learn and SciPy."""

import numpy as np
import pytest
import torch
from scipy import ndimage, special, stats
from sklearn import metrics as sklearn

from tests.builders import ellipse
from tests.monai_oracle import compute_hausdorff_distance, compute_surface_dice
from thyroseg.evaluation.curves import PixelCurves
from thyroseg.evaluation.image import NSD_TOLERANCE_PX, ImageScore
from thyroseg.evaluation.intervals import estimate
from thyroseg.evaluation.summary import summarise
from thyroseg.scans.shapes import measure_diameter

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:monai")
EMPTY = np.zeros((30, 40), bool)


def blobs(seed):
    """A probability map and a true mask with holes, several parts, and parts on the border."""
    rng = np.random.default_rng(seed)
    shared, own = ndimage.gaussian_filter(rng.normal(size=(2, *rng.integers(40, 90, 2))), (0, 5, 5))
    logits = 4 * ((shared + 0.6 * own - shared.mean()) / shared.std() - 0.5)
    return special.expit(logits).astype(np.float32), shared > shared.mean() + 0.5 * shared.std()


def squares(*spans):
    mask = EMPTY.copy()
    for left, right in spans:
        mask[5:15, left:right] = True
    return mask


@pytest.mark.parametrize("seed", range(15))
def test_one_image(seed):
    probability, truth = blobs(seed)
    predicted = probability > 0.5
    score, flat = ImageScore.of("a", predicted, truth), (truth.ravel(), predicted.ravel())
    tensors = [torch.tensor(mask)[None, None] for mask in (predicted, truth)]
    expected = {
        "dice": sklearn.f1_score(*flat),
        "iou": sklearn.jaccard_score(*flat),
        "precision": sklearn.precision_score(*flat),
        "recall": sklearn.recall_score(*flat),
        "accuracy": sklearn.accuracy_score(*flat),
        "hd95": compute_hausdorff_distance(*tensors, include_background=True, percentile=95).item(),
        "nsd": compute_surface_dice(*tensors, [NSD_TOLERANCE_PX], include_background=True).item(),
    }
    assert {key: getattr(score, key) for key in expected} == pytest.approx(expected, abs=1e-4)


def test_pooled_scores_and_curves():
    pairs, curves = [blobs(seed) for seed in range(6)], PixelCurves()
    for pair in pairs:
        curves.add(*pair)
    summary = summarise([ImageScore.of("a", p > 0.5, truth) for p, truth in pairs], curves.auc())
    probability, truth = (
        np.concatenate([m.ravel() for m in maps]) for maps in zip(*pairs, strict=True)
    )
    assert summary["auc"] == pytest.approx(sklearn.roc_auc_score(truth, probability), abs=2e-5)
    assert summary["dice_pooled"] == pytest.approx(
        sklearn.f1_score(truth, probability > 0.5), abs=1e-5
    )
    assert summary["dice_from_iou"] == pytest.approx(
        2 * summary["iou"] / (1 + summary["iou"]), abs=2e-5
    )
    precision, recall, _ = sklearn.precision_recall_curve(truth, probability)
    assert len(curves.points()) > 100
    for point in curves.points():
        assert np.hypot(precision - point["precision"], recall - point["recall"]).min() < 1e-4


def test_probabilities_of_exactly_0_and_1():
    curves = PixelCurves()
    curves.add(np.zeros(2, np.float32), np.zeros(2, bool))
    assert curves.auc() is None
    curves.add(np.ones(2, np.float32), np.ones(2, bool))
    assert curves.auc() == 1


def test_empty_masks_are_scored_and_never_dropped():
    some = squares((0, 10))
    both, missed, false = (
        ImageScore.of("a", *pair) for pair in ((EMPTY, EMPTY), (EMPTY, some), (some, EMPTY))
    )
    keys = ("dice", "iou", "precision", "recall", "nsd", "hd95")
    assert [getattr(both, key) for key in keys] == [1, 1, 1, 1, 1, 0]
    for one_empty in (missed, false):
        assert [getattr(one_empty, key) for key in keys] == [0, 0, 0, 0, 0, 50]
    summary = summarise([both, missed, false])
    assert (summary["images"], summary["missed"], summary["dice"]) == (3, 1, 0.33333)
    assert "auc" not in summary and "diameter_error_px" not in summary


def test_nodules_match_at_half_iou():
    truth, predicted = squares((0, 10), (14, 24)), squares((0, 5), (14, 18), (30, 35))
    summary = summarise([ImageScore.of("a", predicted, truth)])
    assert (summary["nodule_precision"], summary["nodule_recall"]) == (0.33333, 0.5)
    assert summary["diameter_bias_px"] == -summary["diameter_error_px"] < 0


def test_scores_by_size():
    small, large = squares((0, 2)), squares((0, 30))
    summary = summarise([ImageScore.of("a", EMPTY, small), ImageScore.of("b", large, large)])
    assert (summary["dice_small"], summary["dice_large"]) == (0, 1) and "dice_medium" not in summary


def test_the_interval_is_scipys():
    values = np.random.default_rng(0).beta(6, 1, 300)
    oracle = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    assert estimate(values)[1:] == pytest.approx(tuple(oracle), abs=0.0015)


@pytest.mark.parametrize("seed", range(25))
def test_an_ellipses_diameter_is_within_a_pixel(seed):
    rng = np.random.default_rng(seed)
    spacing, radius = tuple(rng.uniform(0.08, 0.16, 2)), rng.uniform(2, 7)
    radii = radius, radius * rng.uniform(0.5, 1)
    mask = ellipse((200, 200), rng.uniform(95, 105, 2), radii, rng.uniform(0, 180), spacing)
    assert measure_diameter(mask, spacing) == pytest.approx(2 * radius, abs=max(spacing))
