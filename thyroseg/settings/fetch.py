"""What `fetch` reads."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen

FOLDS = 5
DatasetName = Literal["tn3k", "phantom", "folder"]
Labels = tuple[int | str, ...]
"""Each a value in the masks, or a name."""
Unlabelled = Literal["auto", "skip", "healthy"]
PatientFolder = int | Literal["auto", "none"]


class Choices(NamedTuple):
    """What a user says of their folder, where its files cannot say it."""

    labels: Labels | None = None
    """Which labels are the nodule."""
    unlabelled: Unlabelled = "auto"
    """What a scan is that nobody has marked."""
    patient_folder: PatientFolder = "auto"
    """Which level of folders names the patients, from 1."""


class FetchSettings(Frozen):
    dataset: DatasetName
    phantoms: int | None
    """How many to generate; None for any other data set."""
    glands: bool = False
    """Whether the model also needs scans with gland masks."""
    part_of_tg3k: bool = False
    """Whether those are only the frames of TG3K that also serve as healthy scans."""
    path: str | None = None
    labels: Labels | None = None
    unlabelled: Unlabelled = "auto"
    patient_folder: PatientFolder = "auto"
    """Of a folder: where it is, and the user's `Choices`."""
    healthy: bool = False
    """Whether the recipe also trains on scans without a nodule, where there are any."""
    peak_masks: bool = False
    """Whether TN3K's masks keep only their brightest value, as its authors read them."""

    @property
    def choices(self) -> Choices:
        return Choices(self.labels, self.unlabelled, self.patient_folder)

    @property
    def lacks_glands(self) -> bool:
        return self.glands and self.dataset == "folder"


def check_patient_folder(given: object, typed_as: str) -> PatientFolder:
    """Checks a level of folders. `typed_as` is how the user named the setting."""
    if given == "auto":
        return "auto"
    if given == "none":
        return "none"
    if not str(given).isdecimal() or not int(str(given)):
        raise UserError(f"{typed_as}{given}: should be a level of folders from 1, none or auto")
    return int(str(given))


def check_labels(given: Sequence[object], typed_as: str) -> Labels:
    """Checks the names and values of the nodule's labels."""
    labels = [int(str(each)) if str(each).isdecimal() else each for each in given]
    values = [each for each in labels if type(each) is int and 0 < each < 2**16]
    names = [each for each in labels if isinstance(each, str) and re.search(r"[^\W\d]", each)]
    if not labels or len(values) + len(names) < len(labels):
        shown = given[0] if len(given) == 1 else given
        raise UserError(f"{typed_as}{shown}: should be a label's name, or a value from 1 to 65535")
    return (*values, *names)
