"""A study's rows, with the test scores that the run records hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.common.paths import STUDY_RECORDS
from thyroseg.evaluation.record import RunRecord, SplitScores
from thyroseg.evaluation.summary import bootstrap_interval
from thyroseg.reports.table import Estimate
from thyroseg.settings.params import Params
from thyroseg.studies.definition import Budget, Study
from thyroseg.studies.published import published, published_milestones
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

    @property
    def status(self) -> str:
        if self.records:
            return DONE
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
        return [
            (record.milestones[self.epoch] if self.epoch else record.scores)["test"]
            for record in self.records
        ]

    def mean(self, metric: str) -> float | None:
        values = self._by_fold(metric)
        return (fmean(values) if len(values) > 1 else values[0]) if values else None

    def deviation(self, metric: str) -> float | None:
        values = self._by_fold(metric)
        return stdev(values) if len(values) > 1 else None

    def per_image(self, metric: str) -> np.ndarray:
        """Each scan's mean over the folds."""
        values = [[getattr(image, metric) for image in fold.images] for fold in self.scores]
        return np.asarray(np.mean(values, axis=0))

    def estimate(self, metric: str) -> Estimate:
        return _estimate(self.per_image(metric))

    def minus(self, other: "Result", metric: str) -> Estimate:
        """A paired bootstrap: each resample takes the same scans from both."""
        return _estimate(self.per_image(metric) - other.per_image(metric))

    def _by_fold(self, metric: str) -> list[float]:
        return [fold.metrics[metric] for fold in self.scores if metric in fold.metrics]


def results_of(study: Study, budget: Budget, params: Params) -> list[Result]:
    results: list[Result] = []
    for row, runs in zip(study.rows, runs_by_row(study, budget, params).values(), strict=True):
        records = [record for run in runs if (record := run.record)]
        records = records if len(records) == len(runs) else []
        if study.extras == "milestones":
            results += _at_milestones(runs, records)
        else:
            results.append(Result(row.label, runs, records, published(row.published)))
    if len({record.data.fingerprint for result in results for record in result.records}) > 1:
        raise UserError(
            f"this table's runs saw different data; delete the older records from {STUDY_RECORDS} "
            "and run the study again"
        )
    return results


def _at_milestones(runs: list[Run], records: list[RunRecord]) -> Iterator[Result]:
    theirs = published_milestones().to_dict("index")
    milestones = runs[0].settings.train.recipe.milestones
    if not milestones:
        raise UserError("a study with `extras: milestones` needs train.milestones")
    for epoch in milestones:
        # On a small data set, or in few steps, a run may end before a milestone.
        reached = all(epoch in record.milestones for record in records)
        yield Result(
            f"epoch {epoch}", runs, records if reached else [], theirs.get(epoch, {}), epoch
        )


def _estimate(values: np.ndarray) -> Estimate:
    return Estimate(float(values.mean()), *bootstrap_interval(values.tolist()))
