"""What `thyroseg evaluate` prints: each model's metrics, and its difference from the first."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from thyroseg.common.errors import printable
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.intervals import Estimate, compare, count_groups, word_detectable
from thyroseg.evaluation.summary import METRIC_KEYS, NAMES, choose_headline, summarise

KEY_WIDTH = 18
WORST_NAMED = 5
NO_VALUE = "(none)"
ByModel = Mapping[str, Sequence[ImageScore]]
Metrics = Mapping[str, int | float]


def format_metrics(metrics: Metrics, as_json: bool) -> str:
    """Gives one set of metrics, a line for each."""
    lines = (f"{key:<{KEY_WIDTH}} {value}" for key, value in metrics.items())
    return json.dumps(metrics, indent=2) if as_json else "\n".join(lines)


def format_comparison(
    by_model: ByModel, names: Sequence[str], values: Sequence[str] | None, as_json: bool
) -> str:
    """Gives the whole report. `names` and `values` have each scan's file, and its group's name."""
    whole = _compare_models(by_model)
    places = defaultdict(list)
    for place, value in enumerate(values or ()):
        places[value or NO_VALUE].append(place)
    parts = {
        value: _compare_models(
            {name: [own[p] for p in places[value]] for name, own in by_model.items()}
        )
        for value in sorted(places)
    }
    if as_json:
        by_value = {"by": {value: _flatten(part) for value, part in parts.items()}} if parts else {}
        return json.dumps(_flatten(whole) | by_value, indent=2)
    first, *others = whole["models"].values()
    sections = [
        _set_side_by_side(whole["models"]) if others else [format_metrics(first, as_json)],
        _word_differences(whole, count_groups(next(iter(by_model.values())))) if others else [],
        _tabulate_parts(parts),
        *(_name_the_worst(name, own, names) for name, own in by_model.items()),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _compare_models(by_model: ByModel) -> dict[str, Any]:
    metrics = {name: summarise(scores) for name, scores in by_model.items()}
    first, *others = by_model
    differences: dict[str, dict[str, float]] = defaultdict(dict)
    for name in others if count_groups(by_model[first]) > 1 else ():
        for key in (key for key in NAMES if key in metrics[first]):
            estimate, detectable = compare(by_model[name], by_model[first], key)
            figures = zip(
                ("", "_low", "_high", "_detectable"), (*estimate, detectable), strict=True
            )
            differences[name] |= {
                f"{key}{suffix}": round(value or 0, 5) for suffix, value in figures
            }
    return {"models": metrics, "minus": first, "differences": dict(differences)}


def _flatten(compared: dict[str, Any]) -> dict[str, Any]:
    """Gives a lone model's metrics as they are."""
    return compared if len(compared["models"]) > 1 else compared["models"][compared["minus"]]


def _word_differences(compared: dict[str, Any], patients: int) -> list[str]:
    lines = []
    for name, own in compared["differences"].items():
        for key in (key for key in NAMES if key in own):
            difference = _take_estimate(own, key).as_difference()
            lines.append(printable(f"{name} minus {compared['minus']}: {NAMES[key]} {difference}"))
        key = choose_headline(own)
        lines.append(word_detectable(own[f"{key}_detectable"], NAMES[key], patients))
    method = f"In brackets: the 95% interval of a paired bootstrap over {patients} patients."
    return [*lines, method] if lines else ["One patient is too few to compare them on."]


def _tabulate_parts(parts: dict[str, dict[str, Any]]) -> list[str]:
    rows = []
    for value, compared in parts.items():
        for name, own in compared["models"].items():
            key, difference = choose_headline(own), compared["differences"].get(name)
            spread = (
                f" ({own[f'{key}_low']:.4f} to {own[f'{key}_high']:.4f})"
                if f"{key}_low" in own
                else ""
            )
            cells = [value, own["images"], own.get("patients", own["images"]), name]
            cells.append(f"{NAMES[key]} {own[key]:.4f}{spread}")
            if difference:
                cells.append(_take_estimate(difference, key).as_difference())
                cells.append(f"{difference[f'{key}_detectable']:.4f}")
            rows.append(cells)
    header = ["group", "scans", "patients", "model", "score", "minus the first", "detectable"]
    return _align([header[: max(map(len, rows))], *rows]) if rows else []


def _name_the_worst(model: str, scores: Sequence[ImageScore], names: Sequence[str]) -> list[str]:
    worst = sorted(zip((score.headline for score in scores), names, strict=True))[:WORST_NAMED]
    metric = NAMES["box_iou" if scores[0].by_boxes else "dice"]
    lines = (f"  {metric} {value:.3f}  {name}" for value, name in worst)
    return list(map(printable, [f"The worst scans of {model}:", *lines]))


def _take_estimate(figures: Metrics, key: str) -> Estimate:
    return Estimate(*(figures[f"{key}{suffix}"] for suffix in ("", "_low", "_high")))


def _set_side_by_side(metrics: Mapping[str, Metrics]) -> list[str]:
    keys = [key for key in METRIC_KEYS if any(key in own for own in metrics.values())]
    rows = ([key, *(own.get(key, "") for own in metrics.values())] for key in keys)
    return _align([["", *metrics], *rows])


def _align(rows: Sequence[Sequence[object]]) -> list[str]:
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(len(row[at]) for row in texts if at < len(row)) for at in range(len(texts[0]))]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in texts]
