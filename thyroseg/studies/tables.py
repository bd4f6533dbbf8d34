"""A study's table of scores."""

from statistics import fmean

from thyroseg.evaluation.summary import METRIC_KEYS
from thyroseg.reports.table import Cell, Table
from thyroseg.studies.definition import Budget, Study, read_budgets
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
    "gpu": "Each row has its full recipe, on fold 0 and with one seed.",
    "paper": "Each row has its full recipe, for as many epochs as its paper's headline.",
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
        _drop_empty_columns(rows),
        list(filter(None, notes)),
        data=[_data(study, result) for result in results],
        commands=commands,
        printed=_list_for_print(study, results),
        caption=_caption_for_print(budget, results),
    )


def list_with_intervals(result: Result) -> list[str]:
    """Gives the metrics that have an interval in that row."""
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
        estimate = result.estimate(metric) if metric in list_with_intervals(result) else None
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
        **_compare_epochs(result),
        "images seen": _images_seen(result),
        "trained by": _name_trainer(result),
        "hardware": _hardware(result),
    }


def _compare_epochs(result: Result) -> dict[str, Cell]:
    """Sets our length beside the paper's. A milestone's row has its epoch in its name."""
    if result.epoch:
        return {}
    theirs = result.published.get("trained_epochs")
    return {"epochs": result.epochs, "epochs, published": int(theirs) if theirs else None}


def _name_trainer(result: Result) -> str | None:
    others = read_budgets().trainers
    names = {
        others.get(str(record.training.commit)[:7], f"thyroseg {record.thyroseg_version}")
        for record in result.records
    }
    return "; ".join(sorted(names)) or None


def _list_for_print(study: Study, results: list[Result]) -> list[dict[str, Cell]]:
    """Keeps the rows that ran, with the paper's own columns and no intervals."""
    rows = []
    for result in (each for each in results if each.scores):
        is_a_run = not isinstance(result, ReferenceResult)
        row: dict[str, Cell] = {
            "row": result.label,
            **(_compare_epochs(result) if is_a_run else {}),
        }
        for metric in study.metrics:
            row[heading(metric)] = result.mean(metric)
            if result.split == "test" and (published := _published(result, metric)):
                row[f"{heading(metric)}, published"] = published.split()[0]
        rows.append(row)
    order = ["row", "epochs", "epochs, published"]
    order += [f"{heading(e)}{end}" for e in study.metrics for end in ("", ", published")]
    return _drop_empty_columns([{key: row.get(key) for key in order} for row in rows])


def _drop_empty_columns(rows: list[dict[str, Cell]]) -> list[dict[str, Cell]]:
    filled = {key for row in rows for key, cell in row.items() if cell is not None}
    return [{key: cell for key, cell in row.items() if key in filled} for row in rows]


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
        "epochs": result.epochs,
        "trained_by": _name_trainer(result),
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
        for metric in list_with_intervals(result):
            _, row[f"{metric}_low"], row[f"{metric}_high"] = result.estimate(metric)
        for metric in dict.fromkeys([*list_with_intervals(result), *study.metrics]):
            row[f"{metric}_sd"] = result.deviation(metric)
            if result.split == "val":
                row[f"{metric}_out_of_fold"] = result.out_of_fold.get(metric)
    if isinstance(result, ReferenceResult):
        return row
    row["runs"] = " ".join(run.name for run in result.runs)
    row["command"] = " && ".join(run.command for run in result.runs)
    return row | {f"published_{key}": value for key, value in result.published.items()}


def _caption_for_print(budget: Budget, results: list[Result]) -> str:
    trainers = " or ".join(sorted({name for row in results if (name := _name_trainer(row))}))
    scans = _name_scans(results[0])
    return f"{BUDGET_NOTES[budget]} Scored on {scans}. Ours were trained by {trainers}."


def _name_scans(first: Result) -> str:
    dataset = first.runs[0].settings.fetch.dataset
    where = {"tn3k": "TN3K's official test set", "phantom": "generated phantoms, not real scans"}
    if first.split == "val":
        where["tn3k"] = "TN3K's validation scans"
    return where.get(dataset, f"the {SPLIT_NAMES[first.split]} split of your scans")


def _data_note(results: list[Result]) -> str:
    first, scored = results[0], _name_scans(results[0])
    units = "patients" if any(scan.group for row in results for scan in row.scans) else "scans"
    sentences = [f"Scored on {scored}; in brackets, the 95% bootstrap interval over its {units}."]
    if len(first.runs) > 1:
        sentences.append("A score is the mean of the folds' models.")
    if first.split == "val":
        if len(first.runs) > 1:
            sentences.append("Out of fold, each scan counts once, by the model that held it out.")
        sentences.append("Where these scans chose a run's epoch, they flatter it a little.")
    elif any(row.published for row in results):
        sentences.append("Published figures are the papers' own, on TN3K.")
    return " ".join(sentences)
