"""Time and heap of each label reader and of `evaluate`, at TN3K's size and ten times that.

python -m benchmarks.label_scale    # Linux only
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from benchmarks.scale import SHAPE, TN3K_SCANS, measure
from tests.synthetic.label_files import WRITERS, Case
from thyroseg.data.anatomy import make_phantom

DISTINCT = 250
READ = """
import sys
from pathlib import Path
from thyroseg.ingest.findings import Findings
from thyroseg.ingest.inventory import take_inventory
from thyroseg.ingest.layout import find_pairs
from thyroseg.ingest.readers import FrameLabels, read_file
root, findings = Path(sys.argv[1]), Findings()
for pair in find_pairs(root, take_inventory(root), findings):
    _, marks = FrameLabels(root, pair, None).read(next(read_file(root / pair.image)))
    assert marks.regions[0].draw().any()
assert not findings.problems
"""


def cases(count: int) -> Iterator[Case]:
    """One pixel tells the copies of a phantom apart."""
    phantoms = [make_phantom(seed, SHAPE) for seed in range(DISTINCT)]
    for number in range(count):
        copy, index = divmod(number, DISTINCT)
        grey = np.array(phantoms[index].image)
        grey[-1, -1] = copy
        yield Case(f"scan{number}", grey, phantoms[index].nodule)


def main(usual: int = TN3K_SCANS, only: str = "") -> None:
    for name, write in WRITERS.items():
        commands = {name: [sys.executable, "-c", READ]}
        if name == "COCO":
            commands["evaluate"] = [sys.executable, "-m", "thyroseg", "evaluate", "--model", "fast"]
        commands = {label: command for label, command in commands.items() if only in label}
        results: dict[str, list[tuple[float, float]]] = {label: [] for label in commands}
        for count in (usual, 10 * usual) if commands else ():
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), cases(count))
                for label, command in commands.items():
                    results[label].append(measure([*command, folder], Path(folder)))
        for label, ((seconds, heap), (more_seconds, more_heap)) in results.items():
            print(
                f"{label}: {seconds:.1f} to {more_seconds:.1f} CPU s "
                f"(x{more_seconds / seconds:.1f}); heap {heap:.0f} to {more_heap:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
