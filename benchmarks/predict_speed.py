"""Times `thyroseg predict` and `thyroseg serve` as a user runs them. Linux only.

python -m benchmarks.predict_speed FOLDER_OF_SCANS [--model fast]
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import typer

THYROSEG = [sys.executable, "-m", "thyroseg"]
COLD_STARTS = 9
FILE_COUNTS = (200, 2000)
CLIENTS, REQUESTS = 8, 200


def predict(scans: Path, model: str, checkout: Path | None = None) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in MB. `checkout` holds other code to run."""
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        process = subprocess.Popen(
            [*THYROSEG, "predict", scans, "--out", out, "--model", model],
            stdout=subprocess.DEVNULL,
            cwd=checkout,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        raise SystemExit("predict failed")
    return seconds, usage.ru_maxrss / 1024


def cold_start(scan: Path, model: str) -> None:
    seconds = [predict(scan, model)[0] for _ in range(COLD_STARTS)]
    print(
        f"one scan, new process: median {statistics.median(seconds):.2f} s, "
        f"slowest {max(seconds):.2f} s"
    )


def many_files(scans: list[Path], count: int, model: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for number, scan in zip(range(count), itertools.cycle(scans)):
            Path(folder, f"{number}{scan.suffix}").symlink_to(scan.resolve())
        seconds, megabytes = predict(Path(folder), model)
    print(f"{count} files: {count / seconds:.1f} scans/s, peak memory {megabytes:.0f} MB")


def many_clients(scans: list[Path], model: str) -> None:
    command = [*THYROSEG, "serve", "--port", "0", "--model", model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[1]
            client = httpx.Client(base_url=address, trust_env=False, timeout=60)

            def ask(scan: Path) -> bytes:
                files = {"file": (scan.name, scan.read_bytes())}
                return client.post("/api/predict", files=files).raise_for_status().content

            alone = list(map(ask, scans))
            started = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as pool:
                together = list(pool.map(ask, scans))
            seconds = time.perf_counter() - started
        finally:
            server.terminate()
    same = sum(first == second for first, second in zip(alone, together, strict=True))
    print(
        f"{CLIENTS} clients at once: {len(scans) / seconds:.1f} scans/s, "
        f"{same} of {len(scans)} answers the same as when asked alone"
    )


def main(folder: Path, model: str = "accurate") -> None:
    scans = sorted(folder.iterdir())
    cold_start(scans[0], model)
    for count in FILE_COUNTS:
        many_files(scans, count, model)
    many_clients(scans[:REQUESTS], model)


if __name__ == "__main__":
    typer.run(main)
