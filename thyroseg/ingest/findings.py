"""Everything that is wrong with a folder, gathered so that one run shows it all."""

from collections import defaultdict
from typing import TextIO

from thyroseg.common.errors import UserError, printable

UNPAIRED = "Unpaired files"
UNREADABLE = "Unreadable files"
FORMATS = "Formats that cannot be read"
MASKS = "Masks that are not a filled nodule"
SIZES_DIFFER = "Sizes that differ"
LABELS = "Label values"
TABLE = "The patient table"
PATIENTS = "Patients"
SPLITS = "Splits"
DUPLICATES = "Duplicates and near-duplicates across splits"
LEFT_OUT = "Left out"


class Findings:
    """A problem stops the run. A note says what was done about something that need not."""

    def __init__(self) -> None:
        self.problems: dict[str, list[str]] = defaultdict(list)
        self.notes: dict[str, list[str]] = defaultdict(list)

    def report(self, file: TextIO | None = None) -> None:
        """Prints them all, and raises if any is a problem."""
        for mark, kinds in (("note", self.notes), ("problem", self.problems)):
            for kind, lines in kinds.items():
                print(f"{mark}: {kind} ({len(lines)})", file=file)
                print(*(f"  {printable(line)}" for line in lines), sep="\n", file=file, flush=True)
        if count := sum(map(len, self.problems.values())):
            raise UserError(f"the scans cannot be used; problems listed above: {count}")
