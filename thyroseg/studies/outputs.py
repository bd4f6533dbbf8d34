"""Writes a study's tables and figures, from run records alone."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import get_args

from matplotlib.figure import Figure

from thyroseg.common.paths import STUDY_CHARTS, STUDY_EXAMPLES, STUDY_TABLES
from thyroseg.evaluation.record import Split
from thyroseg.reports.charts import save_png
from thyroseg.reports.table import Table
from thyroseg.settings.params import Params
from thyroseg.studies import milestone_tables
from thyroseg.studies.charts import milestone_charts, model_bars
from thyroseg.studies.definition import Budget, Study, read_study
from thyroseg.studies.differences import differences_table, seed_noise
from thyroseg.studies.examples import draw_masks_side_by_side
from thyroseg.studies.reference import find_reference
from thyroseg.studies.results import Result, results_of
from thyroseg.studies.tables import scores_table

GALLERIES = {
    "masks": ("figure06", "Paper A, Figure 6: each network's masks"),
    "milestones": ("figure15", "Paper B, Figure 15: masks at each milestone"),
}


@dataclass
class Outputs:
    tables: list[Table]
    markdown: Path
    pictures: dict[Path, str] = field(default_factory=dict)
    """Each file, and its title."""
    lacking: str | None = None
    """The title of a picture whose scans are not on this machine."""

    def add(self, figure: Figure, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_png(figure, path)
        self.pictures[path] = figure.get_suptitle()


def write_outputs(name: str, budget: Budget, params: Params) -> Outputs | None:
    """None until a row has run. A table whose runs have gone stale is written again, to say so."""
    study = read_study(name)
    results = results_of(study, budget, params)
    markdown = STUDY_TABLES / budget / f"{name}.md"
    has_runs = any(result.records for result in results)
    if not (has_runs or markdown.exists()):
        return None
    tables = []
    study = _fit_metrics_to_labels(study, results)
    reference = find_reference(study, results)
    rows = [*results, reference] if reference else results
    is_tested = any(result.scores for result in results)
    # A team chooses between its rows, and must do that on validation.
    if budget == "own" or study.folds or (has_runs and not is_tested):
        on_validation = [replace(result, split="val") for result in rows]
        scores = scores_table(f"{name}-validation", study, budget, on_validation, [])
        tables += [scores, *differences_table(scores.name, _pairs(study, on_validation), "")]
    if is_tested or not has_runs:
        tables += _test_tables(name, study, budget, rows, params)
    outputs = Outputs(tables, markdown)
    _write_tables(outputs)
    if not is_tested:
        return outputs
    for number, figure in _charts(study, results).items():
        figure.supxlabel(_caption(budget, results), fontsize=9)
        outputs.add(figure, STUDY_CHARTS / budget / f"{name}-{number}.png")
    if study.extras in GALLERIES:
        number, title = GALLERIES[study.extras]
        if gallery := draw_masks_side_by_side(title, results):
            gallery.supxlabel(_caption(budget, results), fontsize=9)
            outputs.add(gallery, STUDY_EXAMPLES / budget / f"{name}-{number}.png")
        else:
            outputs.lacking = title
    return outputs


def _fit_metrics_to_labels(study: Study, results: list[Result]) -> Study:
    """Shows box IoU for a split that has only boxes, and no Dice where no split has outlines."""
    rows = [replace(result, split=split) for result in results for split in get_args(Split)]
    by_boxes = {row.scans[0].by_boxes for row in rows if row.scans}
    metrics = (*(study.metrics if False in by_boxes else ()), "box_iou")
    return study.model_copy(update={"metrics": metrics}) if True in by_boxes else study


def _test_tables(
    name: str, study: Study, budget: Budget, results: list[Result], params: Params
) -> list[Table]:
    noise, reduced = "", []
    if budget != "own":
        noise = seed_noise(results_of(read_study("benchmark"), budget, params))
        reduced = [] if budget == "cpu" else results_of(study, "cpu", params)
    scores = scores_table(name, study, budget, results, reduced)
    differences = differences_table(name, _pairs(study, results), noise)
    if study.extras != "milestones":
        return [scores, *differences]
    sources = milestone_tables.by_source(results)
    return [
        *milestone_tables.feature_shapes(name, results[0].runs[0].settings.train.network),
        scores,
        *milestone_tables.derived_tables(name, sources),
        *differences,
    ]


def _pairs(study: Study, results: list[Result]) -> list[tuple[Result, Result]]:
    """Each row, and the one that it is compared with."""
    if study.extras != "milestones":
        references = [result for result in results if result.label == study.reference]
        return [(row, other) for row in results for other in references if row is not other]
    steps = [(later, earlier) for earlier, later in pairwise(results)]
    return [*steps, (results[-1], results[0])] if len(results) > 2 else steps


def _write_tables(outputs: Outputs) -> None:
    markdown, tables = outputs.markdown, outputs.tables
    texts = {markdown.with_name(f"{table.name}.csv"): table.as_csv() for table in tables}
    texts[markdown] = "\n".join(table.as_markdown() for table in tables)
    markdown.parent.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8", newline="\n")


def _charts(study: Study, results: list[Result]) -> dict[str, Figure]:
    if study.extras == "milestones":
        return milestone_charts(milestone_tables.by_source(results))
    return {"figure14": model_bars(results)} if study.extras == "model_bars" else {}


def _caption(budget: Budget, results: list[Result]) -> str:
    dataset = results[0].runs[0].settings.fetch.dataset
    return f"Ours: {dataset}, test split, {'reduced (cpu)' if budget == 'cpu' else budget} budget"
