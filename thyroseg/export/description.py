"""What a bundle says of the run that made it."""

from pathlib import Path

from thyroseg.bundle.description import BUNDLE_FORMAT, PLAIN_FORMAT, Description, Preprocessing
from thyroseg.common.version import __version__
from thyroseg.data.raw import HEALTHY, read_manifest
from thyroseg.data.store import Store
from thyroseg.evaluation.record import RunRecord


def healthy_data(store: Store, raw: Path) -> dict[str, str | int]:
    if not store.index.healthy:
        return {}
    credit = read_manifest(raw / HEALTHY).credit
    return {"healthy_images": len(store.index.healthy), "healthy_credit": credit}


def describe_run(record: RunRecord, more_data: dict[str, str | int]) -> Description:
    train, evaluate = record.settings["train"], record.settings["evaluate"]
    is_boxed = train["recipe"].get("boxed")
    return Description(
        format=BUNDLE_FORMAT if is_boxed else PLAIN_FORMAT,
        thyroseg_version=__version__,
        model=train["network"]["name"],
        encoder=train["network"]["encoder"],
        parameters=record.training.parameters,
        preprocessing=Preprocessing(
            image_size=train["network"]["image_size"],
            crop="window_around_box" if is_boxed else "scan_area",
        ),
        threshold=evaluate["threshold"],
        min_area=evaluate["min_area"],
        mirror=evaluate["mirror"],
        training_data={
            **record.data.model_dump(),
            "fold": train["fold"],
            "images": record.training.training_images,
            **more_data,
        },
        scores={split: scores.metrics for split, scores in record.scores.items()},
    )
