"""The scans on which a bundle may be studied."""

from pathlib import Path

from thyroseg.inference.bundle import Bundle
from thyroseg.sources.raw import Sample, read_manifest


def validation_scans(bundle: Bundle, raw: Path) -> list[Sample]:
    fold = bundle.description.training_data["fold"]
    return [sample for sample in read_manifest(raw).samples if sample.fold == fold]
