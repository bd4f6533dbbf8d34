"""What is wrong with a folder and what was left out of it, gathered so that one run shows all."""

from collections import Counter, defaultdict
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
# Starts the cause of whatever a problem keeps out.
PROBLEM = "problem: "


class Findings:
    """A problem stops the run. A note says what was done about something that need not."""

    def __init__(self) -> None:
        self.problems: dict[str, list[str]] = defaultdict(list)
        self.notes: dict[str, list[str]] = defaultdict(list)
        self.unused_files: dict[str, str] = {}
        """The cause for each file that no scan's row accounts for."""
        self.unused_annotations: Counter[tuple[str, str]] = Counter()
        """By their file and their cause."""

    def add_problem(self, kind: str, line: str, *files: str) -> None:
        """Adds a problem, and gives it as the cause for the files that it keeps out."""
        self.problems[kind].append(line)
        self.unused_files |= dict.fromkeys(files, PROBLEM + line)

    def report(self, file: TextIO | None = None) -> None:
        """Prints them all, and raises if any is a problem."""
        for mark, kinds in (("note", self.notes), ("problem", self.problems)):
            for kind, lines in kinds.items():
                print(f"{mark}: {kind} ({len(lines)})", file=file)
                print(*(f"  {printable(line)}" for line in lines), sep="\n", file=file, flush=True)
        if count := sum(map(len, self.problems.values())):
            raise UserError(f"the scans cannot be used; problems listed above: {count}")


def name_setting(key: str, value: str) -> str:
    """Spells one of the user's choices for both the commands and the pipeline."""
    return f"--{key.replace('_', '-')} {value}, or -S data.{key}={value}"
