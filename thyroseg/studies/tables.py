"""A study's table of scores, and its table of paired differences."""

from statistics import fmean

from thyroseg.evaluation.summary import METRIC_KEYS, NAMES
from thyroseg.reports.table import Cell, Table
from thyroseg.studies.definition import Budget, Study
from thyroseg.studies.reference import ReferenceResult
from thyroseg.studies.results import Result

HEADINGS = {
    "dice": "Dice",
    "dice_from_iou": "Dice from IoU",
    "iou": "IoU",
    "auc": "AUC",
    "box_iou": "box IoU",
}
SPLIT_NAMES = {"val": "validation", "test": "test"}
BUDGET_NOTES = {
    "cpu": "Reduced budget: each run has the steps that fit in about 10 minutes on two CPU cores, "
    "scoring included. So short a budget favours small pretrained models, and these figures do "
    "not reproduce the published ones.",
    "gpu": "Each paper's full recipe on fold 0, with paper B's method of 50 epochs. One seed.",
    "paper": "Each paper's full recipe, with paper B's 800 epochs.",
    "own": "The settings of params.yaml, with each row's changes.",
}


def heading(metric: str) -> str:
    return HEADINGS.get(metric, metric)


def scores_table(
    name: str, study: Study, budget: Budget, results: list[Result], reduced: list[Result]
) -> Table:
    """A row that has not run points to its twin among the `reduced` results, if that has."""
    twins = {row.label: row.mean(study.metrics[0]) for row in reduced if row.records}
    rows = [
        {"row": result.label} | _scores(study, result, twins.get(result.label)) | _setup(result)
        for result in results
    ]
    filled = {key for row in rows for key, cell in row.items() if cell is not None}
    shown = [{key: cell for key, cell in row.items() if key in filled} for row in rows]
    notes = [BUDGET_NOTES[budget], _data_note(results), study.note]
    if any(not result.records and twins.get(result.label) is not None for result in results):
        notes.append(f"The cpu rows are reduced runs, in metrics/tables/cpu/{name}.md.")
    rows_run = [result for result in results if not isinstance(result, ReferenceResult)]
    if len(rows_run) < len(results):
        notes.append(_note_on_reference(results[-1], rows_run))
    commands = {run.command: result.label for result in rows_run for run in result.runs}
    return Table(
        name,
        study.title + {"test": "", "val": ": validation"}[results[0].split],
        shown,
        list(filter(None, notes)),
        data=[_data(study, result) for result in results],
        commands=commands,
    )


def differences_table(name: str, pairs: list[tuple[Result, Result]], noise: str) -> list[Table]:
    """No table until both sides of a pair have run, on the same scans."""
    pairs = [(result, other) for result, other in pairs if other.is_a_reference_for(result)]
    if not pairs:
        return []
    split = SPLIT_NAMES[pairs[0][0].split]
    units = "patients" if any(scan.group for scan in pairs[0][0].scans) else "scans"
    note = (
        f"In brackets: the 95% interval of a paired bootstrap over the {split} {units}. It leaves "
        'out the noise between training runs. "Detectable" is the true difference that so many '
        f"{units} would show four times in five. {noise}"
    )
    title = "Differences" if split == "test" else f"Differences: {split}"
    rows = [_difference(*pair) for pair in pairs]
    return [Table(f"{name}-differences", title, rows, [note.strip()], "+.4f")]


def seed_noise(benchmark: list[Result]) -> str:
    seeds = [row for row in benchmark if row.runs[0].settings.train.network.name == "compact"]
    dices = [dice for row in seeds if (dice := row.mean("dice")) is not None]
    if len(dices) < 2:
        return "The seeds of compact that measure that noise have not been run at this budget."
    spread = max(dices) - min(dices)
    return f"At this budget, {len(dices)} seeds of compact span {spread:.4f} in Dice."


def _list_with_intervals(result: Result) -> list[str]:
    if not result.scans:
        return []
    return ["box_iou"] if result.scans[0].by_boxes else ["dice", "iou"]


def _note_on_reference(reference: Result, rows: list[Result]) -> str:
    lacking = max(len(row.scans) for row in rows) - len(reference.scans)
    unscored = (
        f" It trained on {lacking} of the scans or on their patients, so its row and the "
        "differences leave those out."
    )
    return f"{reference.label} is the reference.{unscored if lacking else ''}"


def _scores(study: Study, result: Result, reduced: float | None) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    is_cross_validation = result.split == "val" and len(result.scores) > 1
    for metric in study.metrics:
        name, mean = heading(metric), result.mean(metric)
        estimate = result.estimate(metric) if metric in _list_with_intervals(result) else None
        cells[name] = mean if is_cross_validation else estimate or mean
        cells[f"{name}, SD over folds"] = result.deviation(metric)
        if is_cross_validation:
            cells[f"{name}, out of fold"] = estimate or result.out_of_fold.get(metric)
        if result.split == "test":
            cells[f"{name}, published"] = _published(result, metric)
    if not result.scores:
        pointer = "" if reduced is None or result.records else f"; its cpu row has {reduced:.4f}"
        cells[heading(study.metrics[0])] = result.status + pointer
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
    if isinstance(result, ReferenceResult):
        return {"starts from": "a finished model, not trained here"}
    train = result.runs[0].settings.train
    network, start = train.network, train.init_from and train.init_from.bundle
    encoder = (network.encoder or "own").partition("_patch")[0].partition(".")[0]
    weights = "pretrained" if network.pretrained else "from scratch"
    return {
        "starts from": start or None,
        "encoder": encoder if start else f"{encoder}, {weights}",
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


def _data(study: Study, result: Result) -> dict[str, Cell]:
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
        "init_from": train.init_from.bundle if train.init_from else None,
    }
    if isinstance(result, ReferenceResult):
        row = dict.fromkeys(row) | {"label": result.label, "status": result.status}
    row |= {key: result.mean(key) for key in METRIC_KEYS}
    if len(result.scores) > 1:
        for metric in _list_with_intervals(result):
            _, row[f"{metric}_low"], row[f"{metric}_high"] = result.estimate(metric)
        for metric in dict.fromkeys([*_list_with_intervals(result), *study.metrics]):
            row[f"{metric}_sd"] = result.deviation(metric)
            if result.split == "val":
                row[f"{metric}_out_of_fold"] = result.out_of_fold.get(metric)
    if isinstance(result, ReferenceResult):
        return row
    row["runs"] = " ".join(run.name for run in result.runs)
    row["command"] = " && ".join(run.command for run in result.runs)
    return row | {f"published_{key}": value for key, value in result.published.items()}


def _data_note(results: list[Result]) -> str:
    first, dataset = results[0], results[0].runs[0].settings.fetch.dataset
    where = {"tn3k": "TN3K's official test set", "phantom": "generated phantoms, not real scans"}
    if first.split == "val":
        where["tn3k"] = "TN3K's validation scans"
    scored = where.get(dataset, f"the {SPLIT_NAMES[first.split]} split of your scans")
    units = "patients" if any(scan.group for row in results for scan in row.scans) else "scans"
    sentences = [f"Scored on {scored}; in brackets, the 95% bootstrap interval over its {units}."]
    if len(first.runs) > 1:
        sentences.append("A score is the mean of the folds' models.")
    if first.split == "val":
        if len(first.runs) > 1:
            sentences.append("Out of fold, each scan counts once, by the model that held it out.")
        sentences.append("These scans also chose each run's epoch, which flatters it a little.")
    elif any(row.published for row in results):
        sentences.append("Published figures are the papers' own, on TN3K.")
    return " ".join(sentences)


def _difference(result: Result, other: Result) -> dict[str, Cell]:
    compared = {NAMES[key]: result.minus(other, key) for key in _list_with_intervals(other)}
    name, (headline, detectable) = next(iter(compared.items()))
    row: dict[str, Cell] = {"row": result.label, "minus": other.label}
    row |= {name: each.difference for name, each in compared.items()}
    row |= {"on these scans": headline.direction, f"detectable {name}": detectable}
    shared = [
        key
        for key in ("iou", "dice_unstated")
        if key in result.published and key in other.published
    ]
    if shared:
        column = "IoU, published" if shared[0] == "iou" else "Dice, published"
        row[column] = result.published[shared[0]] - other.published[shared[0]]
    return row
