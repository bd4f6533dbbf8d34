"""A finished model as a study's reference: scored once on the runs' data, and kept as a record."""

import hashlib
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from thyroseg.bundle.archive import read_bundle
from thyroseg.bundle.model import Model
from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen
from thyroseg.common.paths import STUDY_RECORDS
from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.data.fetching import fetch_data
from thyroseg.data.raw import Sample
from thyroseg.evaluation.contenders import ModelContender
from thyroseg.evaluation.image import ImageScore, keep_comparable
from thyroseg.evaluation.record import SplitScores
from thyroseg.evaluation.summary import summarise
from thyroseg.scan_area.area import find_scan_area
from thyroseg.scan_area.sketch import is_among, make_sketch
from thyroseg.scans.box import Box
from thyroseg.settings.fetch import FetchSettings
from thyroseg.studies.definition import Study
from thyroseg.studies.results import Result


class ReferenceRecord(Frozen):
    format: int
    model: str
    fingerprint: str
    """Of the data, as a run record has it."""
    images: tuple[ImageScore, ...]
    """Every scan but those of the patients that the model trained on."""


@dataclass(frozen=True)
class ReferenceResult(Result):
    """The model's row. It has a finished row's runs and records, which say what each fold holds."""

    images: dict[str, ImageScore] = field(default_factory=dict)

    @property
    def scores(self) -> list[SplitScores]:
        folds = super().scores[:1] if self.split == "test" else super().scores
        shared = ([self.images[e.id] for e in fold.images if e.id in self.images] for fold in folds)
        return [
            SplitScores(metrics=summarise(own), images=tuple(own))
            for own in map(keep_comparable, shared)
            if own
        ]

    @property
    def status(self) -> str:
        return "done" if self.scores else "trained on these scans"

    @property
    def starts(self) -> list[ImageScore]:
        return []

    def is_a_reference_for(self, other: Result) -> bool:
        """Tells whether the other row has its scans. It lacks those that it trained on."""
        return bool(self.scans) and {e.id for e in self.scans} <= {e.id for e in other.scans}


def find_reference(study: Study, results: list[Result]) -> ReferenceResult | None:
    """Gives the reference model's row, once it has been scored on the data that the runs saw."""
    finished = next((row for row in results if row.records), None)
    if not (study.reference_model and finished):
        return None
    file = _name_record(study.reference_model, finished.runs[0].settings.fetch)
    try:
        record = ReferenceRecord.read(file) if file.exists() else None
    except ValidationError:
        raise UserError(f"{file} is not a whole record; delete it and run the study") from None
    if not record or record.fingerprint != finished.records[0].data.fingerprint:
        return None
    images = {image.id: image for image in record.images}
    return ReferenceResult(
        study.reference_model, finished.runs, finished.records, {}, images=images
    )


def score_reference(study: Study, results: list[Result]) -> None:
    """Scores the reference model on the scans as `fetch` stores them, unless that has been done."""
    finished = next((row for row in results if row.records), None)
    if not (study.reference_model and finished) or find_reference(study, results):
        return
    contender, fetch = ModelContender(study.reference_model), finished.runs[0].settings.fetch
    with tempfile.TemporaryDirectory() as scratch:
        raw = Path(scratch)
        index = fetch_data(keep_scored_data(fetch), raw)

        def score(sample: Sample) -> ImageScore | None:
            is_seen = is_among(make_sketch(sample.image(raw)), contender.trained_on)
            return None if is_seen else score_sample(contender.model, sample, raw)

        label, samples = f"scoring {contender.name}", index.samples
        scores = list(tracked(in_threads(score, samples), label, len(samples)))
    seen = {sample.group for sample, own in zip(samples, scores, strict=True) if not own} - {None}
    unseen = tuple(own for own in scores if own and own.group not in seen)
    record = ReferenceRecord(
        format=1, model=contender.name, fingerprint=index.fingerprint, images=unseen
    )
    with atomic_file(_name_record(study.reference_model, fetch)) as partial:
        partial.write_text(record.model_dump_json(exclude_defaults=True) + "\n", newline="\n")


def score_sample(model: Model, sample: Sample, raw: Path) -> ImageScore:
    """Scores a finished model on one stored scan."""
    grey, truth = sample.image_and_mask(raw)
    area = None if sample.box else find_scan_area(grey)
    mask = model.segment(grey, sample.box or (area.box if area else Box.covering(grey))).mask
    return ImageScore.of(sample.id, mask, truth, sample.spacing, sample.group, sample.boxes)


def keep_scored_data(fetch: FetchSettings) -> FetchSettings:
    """Leaves out the data that only training needs."""
    return fetch.model_copy(update={"glands": False, "part_of_tg3k": False, "healthy": False})


def _name_record(model: str, fetch: FetchSettings) -> Path:
    data = keep_scored_data(fetch).model_dump_json(exclude_defaults=True)
    digest = hashlib.sha256(f"{read_bundle(model).sha256} {data}".encode()).hexdigest()
    return STUDY_RECORDS / f"reference-{digest[:10]}.json"
