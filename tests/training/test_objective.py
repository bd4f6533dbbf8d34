import pytest
import torch
from torch import nn

from tests.builders import small_settings
from thyroseg.data.phantom import generate_phantoms
from thyroseg.data.preprocessing import build_store
from thyroseg.networks.segmenter import Segmenter, build_network
from thyroseg.settings.stages import PreprocessSettings
from thyroseg.training.objective import Objective
from thyroseg.training.plan import Plan


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("name", "millions"), [("trfe", 43.2), ("trfe_plus", 45.4)])
def test_the_gland_guided_models_are_of_their_published_size(name, millions):
    with torch.device("meta"):
        model = build_network(small_settings({"model": name}).train.network)
    assert sum(p.numel() for p in model.parameters()) / 1e6 == pytest.approx(millions, rel=0.015)


@pytest.mark.parametrize("name", ["trfe", "trfe_plus"])
def test_each_image_trains_its_own_head_and_the_gland_guides_the_nodule(name):
    settings = small_settings({"model": name}).train
    model = Segmenter(settings.network, [0.3] * 3, [0.2] * 3).eval()
    images, masks = torch.rand(2, 2, 1, 32, 32)
    outputs = {}
    for head in ("nodule_head", "gland_head"):

        def keep(_, __, output, head=head):
            output.retain_grad()
            outputs[head] = output

        getattr(model.network, head).register_forward_hook(keep)
    Objective(model, settings.recipe)(images, masks, 1.0).backward()
    assert outputs["nodule_head"].grad.flatten(1).any(1).tolist() == [True, False]
    assert outputs["gland_head"].grad[1].any()

    model.zero_grad()
    model(images).sum().backward()
    assert model.network.gland_levels[0].up.weight.grad.any()


def test_batches_alternate_nodule_and_gland_scans_that_validation_never_sees(tmp_path):
    generate_phantoms(tmp_path, 20, glands=True)
    index = build_store(tmp_path, tmp_path, PreprocessSettings(image_size=64))
    overrides = {"model": "trfe", "train.batch_size": 8, "train.processes": 2}
    plan = Plan(small_settings(overrides).train, index.folds[0].train, index.glands)
    shares = [
        plan.take_part(batch, process) for batch in plan.list_batches(1) for process in (0, 1)
    ]
    assert sorted(r.row for share in shares for r in share[::2]) == list(index.folds[0].train)
    assert {request.row for share in shares for request in share[1::2]} <= set(index.glands)
    assert min(index.glands) > max(row for fold in index.folds for row in fold.val)


@pytest.mark.parametrize(("kernel", "disagrees"), [([1.0, 0, 1], False), ([1.0, 0, -1], True)])
def test_mirror_consistency_costs_a_symmetric_model_nothing(kernel, disagrees):
    model = Segmenter(small_settings().train.network, [0.0], [1.0])
    model.network = nn.Conv2d(1, 1, (1, 3), padding=(0, 1), bias=False)
    model.network.weight.data = torch.tensor(kernel).view(1, 1, 1, 3)
    images, masks = torch.rand(2, 3, 1, 8, 8)
    once, twice = (
        Objective(model, small_settings({"train.mirror_consistency": weight}).train.recipe)(
            images, masks, 1.0
        ).item()
        for weight in (1, 2)
    )
    logits = model(images).detach()
    expected = (logits.sigmoid() - (-logits).sigmoid()).square().mean() if disagrees else 0
    assert twice - once == pytest.approx(float(expected), abs=1e-6)
