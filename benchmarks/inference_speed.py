"""The shipped models beside segmentation-models-pytorch's ResNet-34 U-Net, on one thread.

pip install --no-deps openvino    # optional; its one other dependency sends telemetry
python -m benchmarks.inference_speed
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np
import segmentation_models_pytorch as smp
import typer

from thyroseg import load_model
from thyroseg.bundle.archive import Bundle
from thyroseg.bundle.model import Graph
from thyroseg.export.onnx_graph import to_onnx

ROUNDS, CALIBRATION_SCANS = 100, 4
PEER = "ResNet-34 U-Net"
Network = Callable[[np.ndarray], object]


class RandomScans:
    """What the quantiser calibrates on. The values make no difference to the speed."""

    def __init__(self, size: int) -> None:
        scans = np.random.default_rng(0).random((CALIBRATION_SCANS, 1, 1, size, size), np.float32)
        self.inputs: Iterator[dict[str, np.ndarray]] = ({"grey": scan} for scan in scans)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def quantise(graph: bytes, size: int) -> bytes:
    """Puts both the weights and the activations in 8 bits, a convolution's fastest form."""
    from onnxruntime.quantization import QuantType, quantize_static

    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder, "plain.onnx")).write_bytes(graph)
        small = Path(folder, "int8.onnx")
        kinds = {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QInt8}
        quantize_static(plain, small, RandomScans(size), per_channel=True, **kinds)
        return small.read_bytes()


def compile_on_openvino(graph: bytes) -> Network:
    if find_spec("openvino_telemetry"):
        raise SystemExit("run `pip uninstall openvino-telemetry` first")
    import openvino

    core = openvino.Core()
    compiled = core.compile_model(core.read_model(graph), "CPU", {"INFERENCE_NUM_THREADS": 1})
    return lambda pixels: compiled(pixels[None, None] / np.float32(255))


def main() -> None:
    ours = {name: load_model(name) for name in ("accurate", "fast")}
    description, size = ours["fast"].description, ours["fast"].image_size
    peer = smp.Unet("resnet34", encoder_weights=None, in_channels=1, activation="sigmoid")
    graphs = {"float32": to_onnx(peer, size)}
    graphs["int8"] = quantise(graphs["float32"], size)
    networks: dict[str, Network] = {name: each.graphs[0].probability for name, each in ours.items()}
    runtimes: dict[str, Callable[[bytes], Network]] = {
        "onnxruntime": lambda graph: Graph(Bundle(description, graph)).probability
    }
    runtimes |= {"OpenVINO": compile_on_openvino} if find_spec("openvino") else {}
    for runtime, load in runtimes.items():
        networks |= {f"{PEER}, {kind}, {runtime}": load(graph) for kind, graph in graphs.items()}
    pixels = np.random.default_rng(0).integers(256, size=(size, size), dtype=np.uint8)
    rounds = [[measure(partial(run, pixels)) for run in networks.values()] for _ in range(ROUNDS)]
    times = dict(zip(networks, map(median, zip(*rounds, strict=True)), strict=True))
    best = min(seconds for name, seconds in times.items() if name not in ours)
    for name, seconds in times.items():
        print(f"{name}: {1000 * seconds:.1f} ms, {best / seconds:.2f} times the peer at its best")


def measure(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


if __name__ == "__main__":
    typer.run(main)
