"""Each network's output, so that no edit changes what stored weights compute without a failure.

`python -m tests.networks.test_pinned_outputs NAME...` pins a new or a changed network.
"""

import json
import sys
import zlib

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from tests.builders import FIXTURES, small_settings
from thyroseg.networks.segmenter import Segmenter
from thyroseg.settings.models import ARCHITECTURES

PINS = FIXTURES / "network_outputs.json"


def drawn(name, shape):
    """By name, and from NumPy's frozen generator, so that no library's release moves a value."""
    noise = np.random.RandomState(zlib.crc32(name.encode())).uniform(
        -1, 1, min(shape.numel(), 10007)
    )
    return torch.from_numpy(np.resize(noise, shape))


@torch.no_grad()
def output_of(name):
    """In float64, where CPUs agree, and with BatchNorm on the batch, which keeps a signal alive."""
    settings = small_settings({"model": name}).train.network
    model = Segmenter(settings, [0.3] * settings.channels, [0.2] * settings.channels).double()
    for key, weight in model.named_parameters():
        noise = drawn(key, weight.shape)
        is_matrix = weight.ndim > 1
        centre = 0 if is_matrix or key.endswith("bias") else 1
        weight.copy_(centre + noise * ((3 / weight[0].numel()) ** 0.5 if is_matrix else 0.2))
    model.eval()
    for module in model.modules():
        module.training = isinstance(module, torch.nn.BatchNorm2d)
    logits = model(drawn("scans", torch.Size((3, 1, 64, 64))) / 2 + 0.5)
    return F.avg_pool2d(logits[0], 16).flatten().tolist()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_network_computes_what_it_did(name):
    pinned = json.loads(PINS.read_text())[name]
    assert np.ptp(pinned) > 1e-3
    np.testing.assert_allclose(output_of(name), pinned, atol=1e-4 * np.ptp(pinned), rtol=0)


if __name__ == "__main__":
    pins = json.loads(PINS.read_text()) | {name: output_of(name) for name in sys.argv[1:]}
    lines = (f' "{name}": {np.round(values, 8).tolist()}' for name, values in pins.items())
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
