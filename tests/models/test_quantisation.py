import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

from tests.builders import DARK_IS_NODULE
from thyroseg import shrinking
from thyroseg.inference.bundle import Bundle, unpack, write_bundle
from thyroseg.models.onnx_export import to_onnx
from thyroseg.models.quantisation import float_weights, quantise


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.wide = nn.Conv2d(1, 64, 1), nn.Conv2d(64, 64, 3, padding=1)
        self.mlp = nn.Sequential(nn.Linear(64, 512), nn.GELU(), nn.Linear(512, 64))
        with torch.no_grad():
            self.mlp[0].weight[3] = 0
            self.mlp[0].weight[5] *= 4

    def forward(self, grey):
        return self.mlp(self.wide(self.stem(grey)).permute(0, 2, 3, 1)).mean(3)[:, None]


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
    assert (kinds.count("MatMulInteger"), kinds.count("MatMul")) == (2, 0)
    (result,) = onnxruntime.InferenceSession(small).run(None, {"grey": grey.numpy()})
    expected = model(grey).numpy()
    assert np.abs(result - expected).max() < 0.2 * np.ptp(expected)
    assert np.corrcoef(result.ravel(), expected.ravel())[0, 1] > 0.99


def test_weights_come_back_within_half_a_step_of_seven_bits(exported):
    model, graph = exported
    back = float_weights(quantise(graph))
    assert back.keys() == float_weights(graph).keys()
    for name, weight in model.state_dict().items():
        error = np.abs(back[name] - weight.numpy())
        if name in ("wide.weight", "mlp.0.weight", "mlp.2.weight"):
            largest = weight.abs().flatten(1).max(1).values.numpy()
            assert error.any() and (error.reshape(len(error), -1).max(1) <= largest / 125).all()
        else:
            assert not error.any()


def bundle_claiming(dice, path, splits):
    description, graph = unpack(DARK_IS_NODULE)
    changes = {
        "scores": {split: {"dice": dice} for split in splits},
        "training_data": description.training_data | {"fold": 0},
    }
    write_bundle(path, description.model_copy(update=changes), graph)
    return path


@pytest.mark.parametrize("splits", [{"val": 4}, {"val": 4, "test": 5}])
def test_a_shrunk_bundle_holds_its_own_scores_of_the_same_splits(splits, raw, tmp_path):
    path = bundle_claiming(0.0, tmp_path / "bundle", splits)
    assert shrinking.shrink_bundle(path, raw).startswith("quantised")
    scores = Bundle(path).description.scores
    assert {split: metrics["images"] for split, metrics in scores.items()} == splits
    assert scores["val"]["dice"] > 0
    assert zipfile.ZipFile(path).getinfo("model.onnx").compress_type == zipfile.ZIP_DEFLATED


def test_a_bundle_that_would_get_worse_stays_as_it_is(raw, tmp_path):
    path = bundle_claiming(1.0, tmp_path / "bundle", ["val"])
    before = path.read_bytes()
    assert shrinking.shrink_bundle(path, raw).startswith("not quantised")
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
