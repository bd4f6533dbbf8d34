"""Paper B's Tables 1 and 3 to 5, from our milestones and from its published Table 2."""

import pandas as pd

from thyroseg.reports import progression
from thyroseg.reports.table import Table
from thyroseg.settings.train import NetworkSettings
from thyroseg.studies.results import Result, read_published_milestones
from thyroseg.studies.tables import heading

# The paper's own, whatever a study shows: its sums take each for a share, and higher for better.
METRICS = ["precision", "recall", "dice", "accuracy", "iou", "auc"]
SWIN_WIDTHS = {"tiny": 96, "small": 96, "base": 128, "large": 192}
PRINTED_SHAPES = ("56 x 56 x 128", "28 x 28 x 512", "14 x 14 x 512", "7 x 7 x 1024")


def by_source(results: list[Result]) -> dict[str, pd.DataFrame]:
    """Ours are left out until two milestones have been reached."""
    ours = {row.epoch: [row.mean(key) for key in METRICS] for row in results if row.records}
    sources = {"published": read_published_milestones()[METRICS]}
    if len(ours) > 1:
        sources = {"ours": pd.DataFrame.from_dict(ours, "index", float, METRICS)} | sources
    return {source: scores.rename(columns=heading) for source, scores in sources.items()}


def feature_shapes(name: str, network: NetworkSettings) -> list[Table]:
    if network.name != "swin_attn":
        return []
    width, rows = SWIN_WIDTHS[str(network.encoder).split("_")[1]], []
    for stage, printed in enumerate(PRINTED_SHAPES):
        side = network.image_size // (4 << stage)
        shape = f"{side} x {side} x {width << stage}"
        rows.append({"stage": str(stage + 1), "features": shape, "published": printed})
    note = (
        f"Ours is {network.encoder} at {network.image_size} px. The paper prints 512 channels at "
        "28 x 28, where the Swin-B that it names has 256."
    )
    return [Table(f"{name}-table1", "Paper B, Table 1: the encoder's features", rows, [note])]


def derived_tables(name: str, sources: dict[str, pd.DataFrame]) -> list[Table]:
    def stacked(frames: dict[str, pd.DataFrame], index: str) -> list[dict]:
        return pd.concat(frames, names=["source", index]).reset_index().to_dict("records")

    differences = {source: progression.differences(scores) for source, scores in sources.items()}
    best = {source: progression.best(scores) for source, scores in sources.items()}
    gains = {
        source: progression.gain_since_first(scores)
        .tail(1)
        .set_axis([f"{scores.index[0]} to {scores.index[-1]}"])
        for source, scores in sources.items()
    }
    return [
        Table(
            f"{name}-table3",
            "Paper B, Table 3: change between milestones, in percentage points",
            stacked(differences, "epochs"),
            number_format="+.2f",
        ),
        Table(
            f"{name}-table4",
            "Paper B, Table 4: each metric's best value",
            stacked(best, "metric"),
        ),
        Table(
            f"{name}-table5",
            "Paper B, Table 5: gain from the first milestone to the last, in per cent",
            stacked(gains, "epochs"),
            number_format="+.2f",
        ),
    ]
