"""A bundle beside segmentation-models-pytorch's ResNet-34 U-Net: onnxruntime, one thread, one size.

python -m benchmarks.inference_speed
"""

import time
from statistics import median

import numpy as np
import segmentation_models_pytorch as smp
import typer

from thyroseg import load_model
from thyroseg.bundle.archive import Bundle
from thyroseg.bundle.graph import Graph
from thyroseg.export.onnx_graph import to_onnx

ROUNDS = 100


def main(model: str = "accurate") -> None:
    ours = load_model(model)
    size = ours.image_size
    peer = smp.Unet("resnet34", encoder_weights=None, in_channels=1, activation="sigmoid")
    bundles = {
        model: ours.graphs[0],
        "ResNet-34 U-Net": Graph(Bundle(ours.description, to_onnx(peer, size))),
    }
    pixels = np.random.default_rng(0).integers(256, size=(size, size), dtype=np.uint8)
    seconds: dict[str, list[float]] = {name: [] for name in bundles}
    for _ in range(ROUNDS):
        for name, bundle in bundles.items():
            started = time.perf_counter()
            bundle.probability(pixels)
            seconds[name].append(time.perf_counter() - started)
    for name, times in seconds.items():
        print(f"{name}: {1000 * median(times):.1f} ms at {size} px")
    own, peers = map(median, seconds.values())
    print(f"{peers / own:.2f} times the peer's speed")


if __name__ == "__main__":
    typer.run(main)
