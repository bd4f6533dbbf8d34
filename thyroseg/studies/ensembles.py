"""Scores a row's folds as one model, and keeps the scores as a record."""

import tempfile
from functools import partial
from pathlib import Path

from thyroseg.bundle.ensemble import write_ensemble
from thyroseg.bundle.model import load_model
from thyroseg.common.atomic import atomic_file
from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.data.fetching import fetch_data
from thyroseg.evaluation.image import keep_comparable
from thyroseg.evaluation.record import SplitScores
from thyroseg.evaluation.summary import summarise
from thyroseg.studies.reference import keep_scored_data, score_sample
from thyroseg.studies.results import EnsembleRecord, EnsembleResult


def score_ensemble(row: EnsembleResult) -> None:
    """Scores the test split with the runs' bundles, if the runs have scored one themselves."""
    has_bundles = all(run.bundle_file.exists() for run in row.runs)
    if not (has_bundles and row.records and "test" in row.records[0].scores):
        return
    with tempfile.TemporaryDirectory() as scratch:
        raw, bundle = Path(scratch), Path(scratch, "ensemble.thyroseg")
        write_ensemble([str(run.bundle_file) for run in row.runs], bundle)
        index = fetch_data(keep_scored_data(row.runs[0].settings.fetch), raw)
        tests = [sample for sample in index.samples if sample.split == "test"]
        scored = in_threads(partial(score_sample, load_model(bundle), raw=raw), tests)
        images = keep_comparable(list(tracked(scored, f"scoring {row.label}", len(tests))))
    record = EnsembleRecord(
        format=1,
        runs=tuple(run.name for run in row.runs),
        fingerprint=index.fingerprint,
        test=SplitScores(metrics=summarise(images), images=tuple(images)),
    )
    with atomic_file(row.record_file) as file:
        file.write_text(record.model_dump_json(exclude_defaults=True) + "\n", newline="\n")
