"""Charts of a study's scores. They show no scan, so git may track them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from thyroseg.reports import progression
from thyroseg.studies.results import Result
from thyroseg.studies.tables import heading

OURS, PUBLISHED = "#0072b2", "#d55e00"
OVERLAP = ["precision", "recall", "Dice", "IoU"]
PIXELWISE = ["accuracy", "AUC"]
Draw = Callable[[Any, pd.DataFrame], None]
# A shorter bar has no room for its figure.
SHORT_BAR = 0.2


def model_bars(results: list[Result]) -> Figure:
    ranked = sorted(results, key=lambda result: result.mean("iou") or 0)
    figure = Figure(figsize=(14, 1.6 + 0.32 * len(ranked)), layout="constrained")
    figure.suptitle("Paper B, Figure 14: scores by model")
    places = np.arange(len(ranked))
    panels = figure.subplots(1, 4, sharey=True)
    for axes, metric in zip(panels, ("precision", "dice", "accuracy", "iou"), strict=True):
        ours = [result.mean(metric) or 0 for result in ranked]
        bars = axes.barh(places, ours, color=OURS, label="ours")
        labels = [
            f"{value:.3f}" if row.records else "" for value, row in zip(ours, ranked, strict=True)
        ]
        inside = [text if v >= SHORT_BAR else "" for text, v in zip(labels, ours, strict=True)]
        beside = [text if v < SHORT_BAR else "" for text, v in zip(labels, ours, strict=True)]
        axes.bar_label(bars, inside, label_type="center", color="white", fontsize=8)
        axes.bar_label(bars, beside, padding=2, fontsize=8)
        theirs = [result.published.get(metric, np.nan) for result in ranked]
        axes.plot(theirs, places, "D", color=PUBLISHED, markersize=5, label="published")
        axes.set(title="Dice (F1)" if metric == "dice" else heading(metric), xlim=(0, 1.02))
    panels[0].set_yticks(places, list(map(_bar_name, ranked)), parse_math=False)
    panels[-1].set_xlabel("Published baselines follow\nanother rule for masks.", fontsize=9)
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _bar_name(result: Result) -> str:
    size = result.runs[0].settings.train.network.image_size
    unit = "epoch" if result.epochs == 1 else "epochs"
    ours = f"{size} px, {result.epochs} {unit}" if result.records else result.status
    theirs = result.published.get("trained_epochs")
    return f"{result.label}, {ours}" + (f" (published: {theirs:.0f} epochs)" if theirs else "")


def milestone_charts(sources: dict[str, pd.DataFrame]) -> dict[str, Figure]:
    figures = {}
    for number, (title, draw) in CHARTS.items():
        figure = Figure(figsize=(5.6 * len(sources), 4.2), layout="constrained")
        figure.suptitle(f"Paper B, Figure {number}: {title}")
        # The heat map's rows are each source's own epochs, and it has one scale of colours.
        by_epoch = draw in (_overlap, _pixelwise, _gain_by_epoch)
        panels = figure.subplots(
            1, len(sources), squeeze=False, sharex=by_epoch, sharey=draw is not _heat_map
        )[0]
        for axes, (source, scores) in zip(panels, sources.items(), strict=True):
            draw(axes, scores)
            axes.set_title(source)
        if by_epoch:
            epochs = sorted({epoch for scores in sources.values() for epoch in scores.index})
            panels[0].set_xticks(epochs, map(str, epochs))
        handles, labels = panels[0].get_legend_handles_labels()
        if handles:
            figure.legend(handles, labels, loc="outside right center")
        figures[f"figure{number:02d}"] = figure
    return figures


def _by_metric(values: pd.DataFrame) -> dict[str, Any]:
    """A metric has one colour in every chart, so that the panels can share a legend."""
    order = [*OVERLAP, *PIXELWISE]
    return {"color": [f"C{order.index(metric)}" for metric in values.columns], "legend": False}


def _against_epoch(axes: Any, values: pd.DataFrame, label: str) -> None:
    values.plot(ax=axes, marker="o", logx=True, grid=True, **_by_metric(values))
    axes.set(xlabel="epoch", ylabel=label)
    axes.minorticks_off()


def _overlap(axes: Any, scores: pd.DataFrame) -> None:
    _against_epoch(axes, scores.filter(OVERLAP), "score")


def _pixelwise(axes: Any, scores: pd.DataFrame) -> None:
    _against_epoch(axes, scores.filter(PIXELWISE), "score")


def _heat_map(axes: Any, scores: pd.DataFrame) -> None:
    axes.imshow(scores, cmap="Blues", vmin=0.4, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(scores):
        colour = "white" if value > 0.75 else "black"
        axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(scores.columns)), scores.columns)
    axes.set_yticks(range(len(scores)), scores.index)
    axes.set_ylabel("epoch")


def _gain_by_epoch(axes: Any, scores: pd.DataFrame) -> None:
    _against_epoch(axes, progression.gain_since_first(scores), "per cent")


def _rates(axes: Any, scores: pd.DataFrame) -> None:
    rates = progression.rate_of_change(scores)
    rates.plot.bar(ax=axes, rot=0, **_by_metric(rates))
    axes.set(xlabel="epochs", ylabel="percentage points an epoch")


def _labelled_bars(axes: Any, values: pd.Series) -> None:
    axes.bar_label(axes.bar(values.index, values, color=OURS), fmt="%+.2f")
    axes.set_ylabel("per cent")
    axes.margins(y=0.1)


def _total_gain(axes: Any, scores: pd.DataFrame) -> None:
    _labelled_bars(axes, progression.gain_since_first(scores).iloc[-1])


def _mean_change(axes: Any, scores: pd.DataFrame) -> None:
    _labelled_bars(axes, progression.mean_change(scores))
    axes.set_xlabel("epochs")


CHARTS: dict[int, tuple[str, Draw]] = {
    7: ("overlap against epoch", _overlap),
    8: ("accuracy and AUC against epoch", _pixelwise),
    9: ("scores at each milestone", _heat_map),
    10: ("gain since the first milestone", _gain_by_epoch),
    11: ("rate of change", _rates),
    12: ("gain from the first milestone to the last", _total_gain),
    13: ("mean change of the metrics", _mean_change),
}
