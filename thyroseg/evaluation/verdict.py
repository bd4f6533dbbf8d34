"""The lines that the `evaluate` stage prints."""

from collections.abc import Iterator

from thyroseg.evaluation.intervals import Estimate, word_detectable
from thyroseg.evaluation.record import RunRecord
from thyroseg.evaluation.summary import ALARMS, NAMES, choose_headline


def word_verdict(record: RunRecord) -> Iterator[str]:
    """Yields each split's scores, what fine-tuning gained, and the false alarms."""
    prompted = ", prompted with boxes" if record.settings["train"]["recipe"]["boxed"] else ""
    for split, scores in record.scores.items():
        metrics, key = scores.metrics, choose_headline(scores.metrics)
        figures = [f"{name} {metrics[each]:.4f}" for each, name in NAMES.items() if each in metrics]
        yield f"{split}{prompted}: {', '.join(figures)}, {metrics['images']} scans"
        if not (record.start and record.training.best_epoch):
            continue
        start = f"  from {metrics[f'{key}_start']:.4f} at the start"
        if f"{key}_gain_low" not in metrics:
            yield f"{start}: {metrics[f'{key}_gain']:+.4f}, on one patient"
            continue
        gain = Estimate(*(metrics[f"{key}_gain{end}"] for end in ("", "_low", "_high")))
        patients = int(metrics.get("patients", metrics["images"]))
        yield f"{start}: {gain.as_difference()}"
        yield f"  {word_detectable(metrics[f'{key}_gain_detectable'], NAMES[key], patients)}"
    metrics = record.scores["val"].metrics
    for key in ALARMS.keys() & metrics.keys():
        total, words = ALARMS[key]
        before = f", from {record.start['val'].metrics[key]} at the start" if record.start else ""
        yield f"false alarms: {metrics[key]} of {metrics[total]} {words}{before}"
    if record.start and not record.training.best_epoch:
        yield "no epoch beat the starting model on validation, so these are its weights"
