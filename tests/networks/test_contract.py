"""What every model in the table must do."""

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from tests.builders import DARK_IS_NODULE, ROOT, small_settings
from thyroseg import load_model
from thyroseg.bundle.description import Preprocessing
from thyroseg.bundle.model import Graph
from thyroseg.bundle.weights import read_segmenter_weights
from thyroseg.export.publishing import export_and_check
from thyroseg.networks.segmenter import Segmenter, load_segmenter, serialise_weights
from thyroseg.settings.models import ARCHITECTURES
from thyroseg.settings.train import NamedBundle
from thyroseg.training.initial_model import load_unpacked
from thyroseg.training.objective import Objective

SLOW = ("transunet", "uctransnet", "swin_unet", "unetpp", "cpfnet", "trfe", "segnet", "fcn")
MARKS = dict.fromkeys(SLOW, pytest.mark.slow)
MODELS = [pytest.param(name, marks=MARKS.get(name, ())) for name in ARCHITECTURES]


@pytest.mark.parametrize("name", MODELS)
def test_model_trains_saves_loads_and_exports(name, store, tmp_path):
    torch.manual_seed(0)
    train = small_settings({"model": name, "loss": "bce_dice"}).train
    settings = train.network
    model = Segmenter(settings, [0.3] * settings.channels, [0.2] * settings.channels)
    images, masks = (torch.tensor(store.samples[:4]) / 255).split(1, dim=1)

    objective = Objective(model, train.recipe)
    objective(images, masks, 1.0).backward()
    # Some branches start scaled by zero, and get their gradient from the second step on.
    torch.optim.SGD(model.parameters(), lr=0.01).step()
    objective(images, masks, 1.0).backward()
    without_gradient = [
        key
        for key, weight in model.named_parameters()
        if weight.grad is None or not weight.grad.isfinite().all() or not weight.grad.any()
    ]
    assert without_gradient == []

    (tmp_path / "weights").write_bytes(serialise_weights(model.state_dict()))
    loaded = load_segmenter(settings, tmp_path / "weights")
    with torch.no_grad():
        expected = model.eval()(images)
        assert expected.shape == (4, 1, 64, 64) and torch.equal(loaded(images), expected)

    changes = {"preprocessing": Preprocessing(image_size=64), "mirror": False}
    description = load_model(DARK_IS_NODULE).description.model_copy(update=changes)
    bundle, _ = export_and_check(loaded, description, store.samples[:1, 0])
    exported = Graph(bundle).probability(store.samples[3, 0])
    np.testing.assert_allclose(exported, expected[3, 0].sigmoid(), atol=1e-4)
    assert str(ROOT).encode() not in bundle.graph

    named = NamedBundle(bundle="exported", sha256="0")
    save_file(read_segmenter_weights(bundle.graph), tmp_path / named.weights_file)
    with torch.no_grad():
        assert torch.equal(load_unpacked(settings, named, tmp_path, "").eval()(images), expected)
