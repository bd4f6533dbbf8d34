"""What `thyroseg evaluate` prints: each model's metrics, and its difference from the first."""

import json
from collections.abc import Mapping, Sequence

from thyroseg.common.errors import printable
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.intervals import count_groups, difference
from thyroseg.evaluation.summary import METRIC_KEYS, summarise

COMPARED = {"dice": "Dice", "iou": "IoU"}
KEY_WIDTH = 18


def metrics_text(metrics: Mapping[str, int | float], as_json: bool) -> str:
    lines = (f"{key:<{KEY_WIDTH}} {value}" for key, value in metrics.items())
    return json.dumps(metrics, indent=2) if as_json else "\n".join(lines)


def comparison_text(by_model: Mapping[str, Sequence[ImageScore]], as_json: bool) -> str:
    metrics = {name: summarise(scores) for name, scores in by_model.items()}
    first, *others = by_model
    if not others:
        return metrics_text(metrics[first], as_json)
    groups = count_groups(by_model[first])
    differences = {
        name: {key: difference(by_model[name], by_model[first], key) for key in COMPARED}
        for name in (others if groups > 1 else ())
    }
    if as_json:
        rounded = {
            name: {
                f"{key}{suffix}": round(value, 5)
                for key, estimate in own.items()
                for suffix, value in zip(("", "_low", "_high"), estimate, strict=True)
            }
            for name, own in differences.items()
        }
        return json.dumps({"models": metrics, "minus": first, "differences": rounded}, indent=2)
    verdicts = [
        printable(f"{name} minus {first}: {COMPARED[key]} {estimate.as_difference()}")
        for name, own in differences.items()
        for key, estimate in own.items()
    ]
    method = f"In brackets: the 95% interval of a paired bootstrap over {groups} patients."
    closing = [*verdicts, method] if verdicts else ["One patient is too few to compare them on."]
    return "\n".join([*_side_by_side(metrics), "", *closing])


def _side_by_side(metrics: Mapping[str, Mapping[str, int | float]]) -> list[str]:
    keys = [key for key in METRIC_KEYS if any(key in own for own in metrics.values())]
    columns = [
        [printable(name), *(str(own.get(key, "")) for key in keys)] for name, own in metrics.items()
    ]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return [
        f"{key:<{KEY_WIDTH}} {'  '.join(cells)}".rstrip()
        for key, *cells in zip(["", *keys], *padded, strict=True)
    ]
