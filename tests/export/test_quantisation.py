import copy

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

from thyroseg.bundle.weights import read_float_constants
from thyroseg.export.onnx_graph import to_onnx
from thyroseg.export.quantisation import quantise


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.wide = nn.Conv2d(1, 64, 1), nn.Conv2d(64, 64, 3, padding=1)
        self.halve = nn.Conv2d(64, 128, 2, stride=2)
        self.mlp = nn.Sequential(nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 64))
        with torch.no_grad():
            self.mlp[0].weight[3] = 0
            self.mlp[0].weight[5] *= 4

    def forward(self, grey):
        """Every channel, as a mean of them would hide a wrong one."""
        return self.mlp(self.halve(self.wide(self.stem(grey))).permute(0, 2, 3, 1))


@pytest.fixture(scope="module")
def exported():
    torch.manual_seed(0)
    model = Mixed().requires_grad_(False)
    return model, to_onnx(model, 16)


def test_a_quantised_graph_is_valid_small_and_agrees_with_torch(exported):
    model, graph = exported
    small, grey = quantise(graph), torch.rand(1, 1, 16, 16)
    onnx.checker.check_model(small, full_check=True)
    assert len(small) < 0.3 * len(graph)
    kinds = [node.op_type for node in onnx.load_from_string(small).graph.node]
    assert (kinds.count("MatMulInteger"), kinds.count("MatMul")) == (3, 0)
    (result,) = onnxruntime.InferenceSession(small).run(None, {"grey": grey.numpy()})
    # The oracle is torch, with the rounding that the format states.
    rounded = copy.deepcopy(model)
    for layer in (rounded.wide, rounded.halve, rounded.mlp[0], rounded.mlp[2]):
        steps = layer.weight.abs().flatten(1).amax(1).clamp(min=1e-9) / 63
        layer.weight.copy_(
            torch.fake_quantize_per_channel_affine(layer.weight, steps, 0 * steps, 0, -63, 63)
        )
    for layer in (rounded.halve, rounded.mlp[0], rounded.mlp[2]):
        layer.register_forward_pre_hook(lambda _, given: in_eight_bits(*given))
    exact, expected = model(grey).numpy(), rounded(grey).numpy()
    # A feature on the edge between two levels may round either way, and move a few outputs.
    assert np.percentile(np.abs(result - expected), 90) < 1e-5 * np.ptp(exact)
    assert np.abs(result - exact).max() < 0.02 * np.ptp(exact)


def in_eight_bits(features):
    """ONNX's DynamicQuantizeLinear, and back."""
    low, high = min(features.min().item(), 0), max(features.max().item(), 0)
    step = (high - low) / 255
    return torch.fake_quantize_per_tensor_affine(features, step, round(-low / step), 0, 255)


def test_weights_come_back_within_half_a_step_of_seven_bits(exported):
    model, graph = exported
    back = read_float_constants(quantise(graph))
    assert back.keys() == read_float_constants(graph).keys()
    for name, weight in model.state_dict().items():
        error = np.abs(back[name] - weight.numpy())
        if name in ("wide.weight", "halve.weight", "mlp.0.weight", "mlp.2.weight"):
            largest = weight.abs().flatten(1).max(1).values.numpy()
            assert error.any() and (error.reshape(len(error), -1).max(1) <= largest / 125).all()
        else:
            assert not error.any()
