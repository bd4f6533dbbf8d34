"""Which level of a tree of folders names the patients. Where that is not clear, the user says."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from thyroseg.ingest.findings import name_setting
from thyroseg.ingest.pairs import Pair

# Each is matched against whole names, with a space in place of any punctuation.
PATIENT = re.compile(r"(p|pt|pat|patient|pid|sub|subj|subject|mrn) ?(id ?)?\d.*")
CATEGORY = re.compile(
    r"(benign|malignant|normal|healthy|cancer|nodules?|positive|negative|class|ti ?rads|tr"
    r"|left|right|trans(verse)?|long(itudinal)?|sagittal|axial"
    r"|site|hospital|cent(er|re)|scanner|batch|part|fold|group|export)( ?[a-z]| ?\d+[abc]?)?"
)
DATE = re.compile(r"(19|20)\d\d( ?\d\d?){0,2}( \d+)*|\d\d? \d\d? (19|20)?\d\d")
VISIT = re.compile(rf"(visit|study|exam|session|series|day) ?\d+|{DATE.pattern}")
# Fewer folders than this may as well be sites or classes.
FEWEST_PATIENTS = 5
EXAMPLES = 3


class Level(NamedTuple):
    number: int
    """From 1 at the top. Folders such as images/ and train/ are not counted."""
    files: Counter[str]
    """How many lie under each name."""

    def is_all(self, pattern: re.Pattern[str]) -> bool:
        """Tells whether every name has that form."""
        return all(map(pattern.fullmatch, self.files))

    @property
    def is_named_for_patients(self) -> bool:
        return sum(bool(PATIENT.fullmatch(name)) for name in self.files) > len(self.files) / 2

    @property
    def could_be_patients(self) -> bool:
        return len(self.files) >= FEWEST_PATIENTS and not self.is_all(DATE)


def list_levels(pairs: Collection[Pair]) -> list[Level]:
    """Gives the levels that could change who is whose patient."""
    levels: list[Level] = []
    for depth in range(max((len(pair.place) for pair in pairs), default=0)):
        names = Counter(pair.place[depth] for pair in pairs if len(pair.place) > depth)
        level = Level(depth + 1, names)
        joins_some = 1 < max(names.values()) < len(pairs) or level.is_named_for_patients
        is_within_a_patient = levels and level.is_all(VISIT)
        if joins_some and not (level.is_all(CATEGORY) or is_within_a_patient):
            levels.append(level)
    return levels


def choose_level(levels: list[Level]) -> Level | None:
    """Gives the level that clearly names the patients, if one does."""
    for above, level in enumerate(levels):
        if level.is_named_for_patients and not any(e.could_be_patients for e in levels[:above]):
            return level
    return levels[0] if len(levels) == 1 and levels[0].could_be_patients else None


def ask_for_level(levels: list[Level]) -> str:
    """Words the question, with some names from each level."""
    options = [
        f"level {level.number} has {len(level.files)}, such as "
        + ", ".join(sorted(level.files)[:EXAMPLES])
        for level in levels
    ]
    return (
        f"it is not clear which folders are the patients: {'; '.join(options)}. Give the level "
        f"with {name_setting('patient_folder', 'N')}. Give none if no folder is a patient"
    )
