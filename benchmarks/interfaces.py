"""Times stills, clips and each format through the command, Python and the server. Linux only.

python -m benchmarks.interfaces FOLDER_OF_SCANS    # the stills of a folder; clips of the first
"""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import httpx
import numpy as np
import typer
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit

import thyroseg
from tests.synthetic.clips import clip_of, movements, write_video
from tests.synthetic.label_files import dicom_of
from tests.synthetic.scanner_frames import in_scanner_frame
from thyroseg.common.threads import in_threads
from thyroseg.outputs.formats import FORMATS
from thyroseg.scans.reading import read_still
from thyroseg.web.pictures import MAX_FRAMES

THYROSEG = [sys.executable, "-m", "thyroseg"]
WIDTH, HEIGHT = 800, 600
DISTINCT_FRAMES = 100


def framed(scan: np.ndarray) -> np.ndarray:
    frame = in_scanner_frame(scan, np.random.default_rng(0))[0]
    return cv2.resize(frame, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def write_inputs(scans: list[Path], folder: Path) -> dict[str, tuple[list[Path], int]]:
    """By name: the files, and their frames in all."""
    rng, first = np.random.default_rng(0), read_still(scans[0])
    stills = [folder / f"{number}.dcm" for number in range(200)]
    for path, scan in zip(stills, itertools.cycle(scans)):
        still = dicom_of(framed(read_still(scan)), PixelSpacing=[0.08, 0.08])
        still.save_as(path, enforce_file_format=True)
    inputs = {"1 DICOM still": (stills[:1], 1), "200 DICOM stills": (stills, 200)}
    frames = list(map(framed, clip_of(first, movements(first.shape, DISTINCT_FRAMES, rng), rng)))
    jpegs = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames]
    for count in (300, 3000):
        loop = dicom_of(np.stack(frames[:2]), NumberOfFrames=count, PixelSpacing=[0.08, 0.08])
        loop.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
        loop.PixelData = encapsulate(list(itertools.islice(itertools.cycle(jpegs), count)))
        loop.save_as(path := folder / f"loop{count}.dcm", enforce_file_format=True)
        inputs[f"DICOM loop of {count}"] = [path], count
        clip = itertools.islice(itertools.cycle(frames), count)
        write_video(path := folder / f"clip{count}.mp4", clip, crf="23", preset="veryfast")
        inputs[f"MP4 of {count}"] = [path], count
    return inputs


def by_command(model: str, files: list[Path], kind: str | None) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in MB."""
    with tempfile.TemporaryDirectory() as out:
        command = [*THYROSEG, "predict", *map(str, files), "--out", out, "--model", model]
        # A child's peak counts its parent's memory before it starts, unless read from /proc.
        started = time.perf_counter()
        process = subprocess.Popen(
            [*command, *(["--format", kind] if kind else [])], stdout=subprocess.DEVNULL
        )
        peak = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = int(status.split()[0]) if status else peak
            time.sleep(0.02)
        seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit("predict failed")
    return seconds, peak / 1024


def by_python(model: thyroseg.Model, files: list[Path], kind: str | None) -> None:
    def one(file: Path) -> None:
        if kind:
            with tempfile.TemporaryDirectory() as out:
                thyroseg.predict(file, model).save(out, kind)
        else:
            assert all(
                frame.mask is not None and frame.rows
                for frame in thyroseg.predict_frames(file, model)
            )

    list(in_threads(one, files))


def by_server(client: httpx.Client, files: list[Path], kind: str | None) -> None:
    def one(file: Path) -> None:
        path, fields = ("/api/export", {"format": kind}) if kind else ("/api/predict", {})
        client.post(
            path, files={"file": (file.name, file.read_bytes())}, data=fields
        ).raise_for_status()

    list(in_threads(one, files))


@contextmanager
def served(model: str) -> Iterator[httpx.Client]:
    command = [*THYROSEG, "serve", "--port", "0", "--model", model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[1]
            yield httpx.Client(base_url=address, trust_env=False, timeout=300)
        finally:
            server.terminate()


def timed(work: Callable[[], object], frames: int) -> str:
    started = time.perf_counter()
    work()
    return rate(time.perf_counter() - started, frames)


def rate(seconds: float, frames: int) -> str:
    return f"{1000 * seconds:.0f} ms" if frames == 1 else f"{frames / seconds:.0f}/s"


def main(folder: Path, model: str = "fast", only: str = "") -> None:
    """`only` keeps the lines that hold that text."""
    loaded = thyroseg.load_model(model)
    with tempfile.TemporaryDirectory() as scratch, served(model) as client:
        inputs = write_inputs(sorted(folder.iterdir()), Path(scratch))
        for kind in (None, *FORMATS):  # Python and the server import a format's library once.
            by_python(loaded, inputs["1 DICOM still"][0], kind)
            by_server(client, inputs["1 DICOM still"][0], kind)
        print("| input | output | command | its peak memory | Python | server |")
        for (name, (files, frames)), kind in itertools.product(inputs.items(), (None, *FORMATS)):
            if (kind and "MP4" in name) or only not in f"{name}, {kind or 'masks'}":
                continue
            seconds, megabytes = by_command(model, files, kind)
            cells = [name, kind or "masks", rate(seconds, frames), f"{megabytes:.0f} MB"]
            # `predict` holds every frame, and the page's limit is there for that reason too.
            is_held = frames <= MAX_FRAMES
            cells.append(
                timed(partial(by_python, loaded, files, kind), frames)
                if is_held or not kind
                else ""
            )
            cells.append(timed(partial(by_server, client, files, kind), frames) if is_held else "")
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
