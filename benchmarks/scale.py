"""Each stage's time and heap on a folder of TN3K's size, and on one ten times as large. Linux only.

The scans are small phantoms and the model trains for one epoch at 64 px, so that any cost which
grows faster than the data is not hidden behind the network's.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import yaml
from PIL import Image

from thyroseg.common.threads import in_threads
from thyroseg.data.phantom import make_phantom
from thyroseg.project.init import init_project

TN3K_SCANS = 3493
SHAPE = (96, 128)
STAGES = ("configure", "fetch", "preprocess", "unpack", "train", "evaluate", "plot", "export")


def write_folder(root: Path, count: int) -> None:
    def write(seed: int) -> str:
        phantom = make_phantom(seed, SHAPE)
        for kind, pixels in (("images", phantom.image), ("masks", phantom.nodule)):
            Image.fromarray(pixels).save(root / kind / f"{seed}.png", compress_level=1)
        return f"{seed}.png,patient {seed // 3}"

    for kind in ("images", "masks"):
        (root / kind).mkdir()
    (root / "patients.csv").write_text(
        "\n".join(["file,patient", *in_threads(write, range(count))])
    )


def new_project(folder: Path, count: int) -> None:
    init_project(folder, demo=True)
    params = yaml.safe_load((folder / "params.yaml").read_text())
    params["data"]["dataset"], params["train"]["epochs"] = "folder", 1
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    write_folder(folder / "data/local", count)


def measure(command: list[str], project: Path) -> tuple[float, float]:
    """CPU seconds, and the peak of anonymous memory in MB, which leaves out mapped files."""
    process, peak = subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(IndexError):  # A process that is ending has no such line.
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, int(re.findall(r"RssAnon:\s+(\d+)", status)[0]))
        time.sleep(0.02)
    _, code, usage = ended
    if code:
        raise SystemExit(f"{command[-1]} failed")
    return usage.ru_utime + usage.ru_stime, peak / 1024


def main() -> None:
    results = []
    for count in (TN3K_SCANS, 10 * TN3K_SCANS):
        with tempfile.TemporaryDirectory() as scratch:
            new_project(Path(scratch), count)
            results.append(
                [
                    measure([sys.executable, "-m", f"stages.{stage}"], Path(scratch))
                    for stage in STAGES
                ]
            )
    for stage, (seconds, heap), (more_seconds, more_heap) in zip(STAGES, *results, strict=True):
        print(
            f"{stage}: {seconds:.1f} to {more_seconds:.1f} CPU s (x{more_seconds / seconds:.1f}); "
            f"heap {heap:.0f} to {more_heap:.0f} MB"
        )


if __name__ == "__main__":
    main()
