"""How well an ensemble's disagreement finds its worst validation scans.

python -m benchmarks.agreement accurate fast data/model.thyroseg    # after `dvc repro`
"""

import tempfile
from pathlib import Path

import numpy as np
import typer
from sklearn.metrics import roc_auc_score

import thyroseg
from benchmarks.validation_scans import validation_scans
from thyroseg.bundle.ensemble import write_ensemble
from thyroseg.common import paths
from thyroseg.common.threads import in_threads
from thyroseg.data.raw import Sample
from thyroseg.evaluation.image import ImageScore

POOR_DICE = 0.7


def main(members: list[str], raw: Path = paths.RAW) -> None:
    """The members must all have held out the same fold."""
    with tempfile.TemporaryDirectory() as folder:
        write_ensemble(members, file := Path(folder, "ensemble.thyroseg"))
        ensemble = thyroseg.load_model(file)

    def outcome(sample: Sample) -> tuple[float, float, float, bool]:
        grey, truth = sample.image_and_mask(raw)
        (frame,) = thyroseg.predict(grey, ensemble).frames
        assert frame.mask is not None
        return (
            ImageScore.of("", frame.mask, truth).dice,
            min(row.agreement or 0 for row in frame.rows),
            min(row.confidence or 0 for row in frame.rows),
            any(row.review for row in frame.rows),
        )

    samples = validation_scans(thyroseg.load_model(members[0]), raw)
    dice, agreement, confidence, flagged = np.array(list(in_threads(outcome, samples))).T
    is_poor, is_flagged = dice < POOR_DICE, flagged > 0
    print(f"Dice {dice.mean():.4f}; below {POOR_DICE} in {is_poor.sum()} of {len(dice)} scans")
    for name, values in (("agreement", agreement), ("confidence", confidence)):
        lowest = np.argsort(values)[: len(values) // 5]
        print(
            f"{name}: ROC area {roc_auc_score(is_poor, -values):.3f}; its lowest fifth holds "
            f"{is_poor[lowest].sum()} of the poor scans"
        )
    print(
        f"marked for review: {is_flagged.sum()}, of which poor {(is_flagged & is_poor).sum()}; "
        f"Dice {dice[is_flagged].mean():.3f} there and {dice[~is_flagged].mean():.3f} elsewhere"
    )


if __name__ == "__main__":
    typer.run(main)
