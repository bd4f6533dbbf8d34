"""A study's table of scores, and its table of paired differences."""

from statistics import fmean

from thyroseg.evaluation.summary import METRIC_KEYS
from thyroseg.reports.table import Cell, Estimate, Table
from thyroseg.studies.definition import Budget, Study
from thyroseg.studies.results import Result

HEADINGS = {"dice": "Dice", "dice_from_iou": "Dice from IoU", "iou": "IoU", "auc": "AUC"}
WITH_INTERVAL = ("dice", "iou")
BUDGET_NOTES = {
    "cpu": "Reduced budget: each run has the steps that fit in about 10 minutes on two CPU cores, "
    "scoring included. So short a budget favours small pretrained models, and these figures do "
    "not reproduce the published ones.",
    "gpu": "Each paper's full recipe on fold 0, with paper B's method of 50 epochs. One seed.",
    "paper": "Each paper's full recipe, with paper B's 800 epochs.",
}


def heading(metric: str) -> str:
    return HEADINGS.get(metric, metric)


def scores_table(
    name: str, study: Study, budget: Budget, results: list[Result], reduced: list[Result]
) -> Table:
    """A row that has not run points to its twin among the `reduced` results, if that has."""
    first = study.metrics[0]
    twins = {row.label: row.mean(first) for row in reduced if row.records}
    rows = [{"row": result.label} | _scores(study, result) | _setup(result) for result in results]
    pointing = [
        row
        for row, result in zip(rows, results, strict=True)
        if not result.records and result.label in twins
    ]
    for row in pointing:
        row[heading(first)] = f"{row[heading(first)]}; its cpu row has {twins[str(row['row'])]:.4f}"
    filled = {key for row in rows for key, cell in row.items() if cell is not None}
    shown = [{key: cell for key, cell in row.items() if key in filled} for row in rows]
    notes = [BUDGET_NOTES[budget], _data_note(results), study.note]
    if pointing:
        notes.append(f"The cpu rows are reduced runs, in metrics/tables/cpu/{name}.md.")
    commands = {run.command: result.label for result in results for run in result.runs}
    return Table(
        name,
        study.title,
        shown,
        list(filter(None, notes)),
        data=list(map(_data, results)),
        commands=commands,
    )


def differences_table(name: str, pairs: list[tuple[Result, Result]], noise: str) -> list[Table]:
    """No table until both sides of a pair have run."""
    rows = [_difference(*pair) for pair in pairs if all(side.records for side in pair)]
    notes = [
        "In brackets: the 95% interval of a paired bootstrap over the test scans. It leaves out "
        f"the noise between training runs. {noise}"
    ]
    return [Table(f"{name}-differences", "Differences", rows, notes, "+.4f")] if rows else []


def seed_noise(benchmark: list[Result]) -> str:
    seeds = [row for row in benchmark if row.runs[0].settings.train.network.name == "compact"]
    dices = [dice for row in seeds if (dice := row.mean("dice")) is not None]
    if len(dices) < 2:
        return "The seeds of compact that measure that noise have not been run at this budget."
    spread = max(dices) - min(dices)
    return f"At this budget, {len(dices)} seeds of compact span {spread:.4f} in Dice."


def _scores(study: Study, result: Result) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    for metric in study.metrics:
        has_interval = result.records and metric in WITH_INTERVAL
        cells[heading(metric)] = result.estimate(metric) if has_interval else result.mean(metric)
        cells[f"{heading(metric)}, SD over folds"] = result.deviation(metric)
        cells[f"{heading(metric)}, published"] = _published(result, metric)
    if not result.records:
        cells[heading(study.metrics[0])] = result.status
    return cells


def _published(result: Result, metric: str) -> str | None:
    unstated = metric == "dice" and "dice_unstated" in result.published
    value = result.published.get("dice_unstated" if unstated else metric)
    if value is None:
        return None
    deviation = result.published.get(f"sd_{metric.removesuffix('_from_iou')}")
    spread = "" if deviation is None else f" ± {deviation:.4f}"
    return f"{value:.4f}{spread}{' (kind unstated)' if unstated else ''}"


def _setup(result: Result) -> dict[str, Cell]:
    network = result.runs[0].settings.train.network
    encoder = (network.encoder or "own").partition("_patch")[0].partition(".")[0]
    return {
        "encoder": f"{encoder}, {'pretrained' if network.pretrained else 'from scratch'}",
        "size": network.image_size,
        "images seen": _images_seen(result),
        "hardware": _hardware(result),
    }


def _images_seen(result: Result) -> int | None:
    logs = [record.training for record in result.records]
    if not logs:
        return None
    by_the_end = fmean(log.images_seen for log in logs)
    an_epoch = fmean(log.training_images for log in logs)
    return round(min(by_the_end, result.epoch * an_epoch) if result.epoch else by_the_end)


def _hardware(result: Result) -> str | None:
    return "; ".join(sorted({record.training.hardware for record in result.records})) or None


def _data(result: Result) -> dict[str, Cell]:
    train, logs = result.runs[0].settings.train, [record.training for record in result.records]
    row: dict[str, Cell] = {
        "label": result.label,
        "model": train.network.name,
        "status": result.status,
        "loss": train.recipe.loss,
        "seed": train.seed,
        "epoch": result.epoch,
        "folds": len(result.runs),
        "encoder": train.network.encoder,
        "pretrained": str(train.network.pretrained).lower(),
        "image_size": train.network.image_size,
        "parameters": logs[0].parameters if logs else None,
        "images_seen": _images_seen(result),
        "training_minutes": round(fmean(log.seconds for log in logs) / 60, 1) if logs else None,
        "hardware": _hardware(result),
    }
    row |= {key: result.mean(key) for key in METRIC_KEYS}
    for metric in WITH_INTERVAL if len(logs) > 1 else ():
        _, row[f"{metric}_low"], row[f"{metric}_high"] = result.estimate(metric)
        row[f"{metric}_sd"] = result.deviation(metric)
    row["runs"] = " ".join(run.name for run in result.runs)
    row["command"] = " && ".join(run.command for run in result.runs)
    return row | {f"published_{key}": value for key, value in result.published.items()}


def _data_note(results: list[Result]) -> str:
    dataset = results[0].runs[0].settings.fetch.dataset
    where = {"tn3k": "TN3K's official test set", "phantom": "generated phantoms, not real scans"}
    return (
        f"Scored on {where.get(dataset, 'the test split of your scans')}; in brackets, the 95% "
        "bootstrap interval over its scans. Published figures are the papers' own, on TN3K."
    )


def _difference(result: Result, other: Result) -> dict[str, Cell]:
    dice = result.minus(other, "dice")
    row: dict[str, Cell] = {"row": result.label, "minus": other.label, "Dice": dice}
    row |= {"IoU": result.minus(other, "iou"), "on these scans": _direction(dice)}
    shared = [
        key
        for key in ("iou", "dice_unstated")
        if key in result.published and key in other.published
    ]
    if shared:
        column = "IoU, published" if shared[0] == "iou" else "Dice, published"
        row[column] = result.published[shared[0]] - other.published[shared[0]]
    return row


def _direction(dice: Estimate) -> str:
    return "higher" if dice.low > 0 else "lower" if dice.high < 0 else "cannot be told apart"
