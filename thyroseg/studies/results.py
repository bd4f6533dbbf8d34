"""A study's rows, with the scores that the run records hold."""

import csv
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pandas as pd

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.paths import STUDY_RECORDS
from thyroseg.evaluation.image import ImageScore, keep_comparable
from thyroseg.evaluation.intervals import Comparison, Estimate, compare_values, estimate
from thyroseg.evaluation.record import RunRecord, Split, SplitScores
from thyroseg.evaluation.summary import gain_over, summarise
from thyroseg.settings.params import Params
from thyroseg.studies.definition import DATA, Budget, Study
from thyroseg.studies.runs import Run, runs_by_row

DONE = "done"


@dataclass(frozen=True)
class Result:
    label: str
    runs: list[Run]
    records: list[RunRecord]
    """One for each fold, or none: a mean over some of the folds would pass for the whole."""
    published: dict[str, float]
    epoch: int | None = None
    """The milestone that it reports, in place of the best epoch."""
    split: Split = "test"

    @property
    def status(self) -> str:
        if self.records:
            return DONE if self.scores else "not scored"
        missing = [run for run in self.runs if not run.record]
        if any(run.failure_file.exists() for run in missing):
            return "failed"
        if 0 < len(missing) < len(self.runs):
            return f"{len(self.runs) - len(missing)} of {len(self.runs)} folds run"
        if any(run.record_file.exists() for run in missing):
            return "data changed"
        if self.runs[0].settings.fetch.lacks_glands:
            return "needs gland masks"
        return "needs TG3K" if self.runs[0].needs_tg3k else "not run"

    @property
    def scores(self) -> list[SplitScores]:
        """Of each fold. Empty where the runs did not score this split."""
        by_fold = [r.milestones[self.epoch] if self.epoch else r.scores for r in self.records]
        return [scores[self.split] for scores in by_fold if self.split in scores]

    @property
    def scans(self) -> list[ImageScore]:
        """Every fold scores the same test scans, and validation scans of its own."""
        folds = self.scores[:1] if self.split == "test" else self.scores
        return keep_comparable([image for fold in folds for image in fold.images])

    @property
    def epochs(self) -> int | None:
        """How many it trained for. The last may be a part of one."""
        return max((len(record.training.history) for record in self.records), default=None)

    @property
    def starts(self) -> list[ImageScore]:
        """The same validation scans, as each run's starting model scored them."""
        return keep_comparable([e for r in self.records if r.start for e in r.start["val"].images])

    @cached_property
    def out_of_fold(self) -> dict[str, int | float]:
        """All folds' validation scans together, each scored by the model that did not see it."""
        if not self.scans:
            return {}
        return summarise(self.scans) | (gain_over(self.starts, self.scans) if self.starts else {})

    def mean(self, metric: str) -> float | None:
        values = self._by_fold(metric)
        return (fmean(values) if len(values) > 1 else values[0]) if values else None

    def deviation(self, metric: str) -> float | None:
        values = self._by_fold(metric)
        return stdev(values) if len(values) > 1 else None

    def per_image(self, metric: str) -> np.ndarray:
        """Gives each scan's value. A test scan's is its mean over the folds."""
        folds = [fold.images for fold in self.scores] if self.split == "test" else [self.scans]
        return np.mean([[getattr(image, metric) for image in fold] for fold in folds], axis=0)

    def estimate(self, metric: str) -> Estimate:
        return estimate(self.per_image(metric).tolist(), self.scans)

    def minus(self, other: Result, metric: str) -> Comparison:
        """Compares it with its reference, on the reference's scans."""
        ours = dict(zip((scan.id for scan in self.scans), self.per_image(metric), strict=True))
        theirs = zip(other.scans, other.per_image(metric), strict=True)
        return compare_values([ours[scan.id] - value for scan, value in theirs], other.scans)

    def is_a_reference_for(self, other: Result) -> bool:
        """Tells whether both rows were scored on the same scans."""
        ours, theirs = ([scan.id for scan in side.scans] for side in (self, other))
        return bool(ours) and ours == theirs

    def _by_fold(self, metric: str) -> list[float]:
        return [fold.metrics[metric] for fold in self.scores if metric in fold.metrics]


class EnsembleRecord(Frozen):
    format: int
    runs: tuple[str, ...]
    fingerprint: str
    """Of the data, as a run record has it."""
    test: SplitScores


@dataclass(frozen=True)
class EnsembleResult(Result):
    """Its runs' models as one. Some member trained on each validation scan, so it has no such."""

    @property
    def record_file(self) -> Path:
        digest = hashlib.sha256(" ".join(run.name for run in self.runs).encode()).hexdigest()
        return STUDY_RECORDS / f"ensemble-{digest[:10]}.json"

    @property
    def scores(self) -> list[SplitScores]:
        if self.split != "test" or not (self.records and self.record_file.exists()):
            return []
        record = EnsembleRecord.read(self.record_file)
        return [record.test] if record.fingerprint == self.records[0].data.fingerprint else []

    @property
    def awaits_scoring(self) -> bool:
        return self.runs[0].settings.evaluate.test and not self.scores


def results_of(study: Study, budget: Budget, params: Params) -> list[Result]:
    results: list[Result] = []
    by_label = runs_by_row(study, budget, params)
    for row in study.list_rows(budget):
        runs, kind = by_label[row.label], EnsembleResult if row.ensemble else Result
        records = [record for run in runs if (record := run.record)]
        records = records if len(records) == len(runs) else []
        if study.extras == "milestones":
            results += _at_milestones(runs, records)
        else:
            results.append(kind(row.label, runs, records, look_up_published(row.published)))
    if len({record.data.fingerprint for result in results for record in result.records}) > 1:
        raise UserError(
            f"this table's runs saw different data; delete the older records from {STUDY_RECORDS} "
            "and run the study again"
        )
    return results


def _at_milestones(runs: list[Run], records: list[RunRecord]) -> Iterator[Result]:
    theirs = read_published_milestones().to_dict("index")
    milestones = runs[0].settings.train.recipe.milestones
    if not milestones:
        raise UserError("a study with `extras: milestones` needs train.milestones")
    for epoch in milestones:
        # On a small data set, or in few steps, a run may end before a milestone.
        reached = all(epoch in record.milestones for record in records)
        yield Result(
            f"epoch {epoch}", runs, records if reached else [], theirs.get(epoch, {}), epoch
        )


def look_up_published(key: str | None) -> dict[str, float]:
    """Gives a paper's figures, as fractions. Each Dice is filed under its kind."""
    if key is not None and key not in _read_figures():
        raise UserError(f"published={key}: choose from {', '.join(_read_figures())}")
    return _read_figures()[key] if key else {}


def read_published_milestones() -> pd.DataFrame:
    """Reads paper B's Table 2, by epoch."""
    rows = pd.DataFrame(row for row in _read_figures().values() if "epoch" in row)
    return rows.astype({"epoch": int}).set_index("epoch")


@cache
def _read_figures() -> dict[str, dict[str, float]]:
    with (DATA / "published.csv").open(newline="") as file:
        return {
            row["key"]: {key: float(text) for key, text in row.items() if text and key != "key"}
            for row in csv.DictReader(file)
        }
