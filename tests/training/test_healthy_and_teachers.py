import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tests.builders import ellipse, small_settings, trained
from thyroseg import load_model
from thyroseg.bundle.archive import read_bundle
from thyroseg.data.fetching import fetch_data
from thyroseg.data.preprocessing import build_store
from thyroseg.data.provenance import list_trained_on, unpack_other_models
from thyroseg.data.store import Store
from thyroseg.networks.segmenter import Segmenter
from thyroseg.scan_area.cropping import resize_to_square
from thyroseg.scan_area.sketch import BYTES
from thyroseg.training.batches import Samples
from thyroseg.training.initial_model import build_initial_model
from thyroseg.training.log import locate_weights
from thyroseg.training.losses import LOSSES
from thyroseg.training.objective import Objective
from thyroseg.training.optimizer import build_optimizer
from thyroseg.training.plan import Plan
from thyroseg.training.scanner_looks import bend
from thyroseg.training.teachers import Teachers

SHIPPED = {"recipe": "shipped", "data.dataset": "phantom", "data.phantoms": 25}


@pytest.fixture(scope="module")
def with_healthy(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("healthy"), small_settings(SHIPPED)
    fetch_data(settings.fetch, folder)
    build_store(folder, folder, settings.preprocess)
    return Store(folder)


def test_healthy_scans_train_and_are_never_validated_on(with_healthy, store):
    index = with_healthy.index
    assert len(index.healthy) == 12 and not with_healthy.samples[list(index.healthy), 1].any()
    assert index.folds == store.index.folds
    settings = small_settings(SHIPPED | {"train.healthy": 0.5, "train.batch_size": 5}).train
    plan, seen = Plan(settings, index.folds[0].train, (), index.healthy), set()
    for epoch in range(1, 6):
        rows = [request.row for batch in plan.list_batches(epoch) for request in batch]
        healthy = [row for row in rows if row in index.healthy]
        assert sorted(set(rows) - set(healthy)) == list(index.folds[0].train)
        assert (len(rows), len(set(healthy))) == (24, 8)
        seen |= set(healthy)
    assert seen == set(index.healthy)
    assert len(list_trained_on(settings, with_healthy)) == (16 + 12) * BYTES


def test_without_healthy_scans_nodule_free_parts_stand_in_and_the_run_says_so(
    store, tmp_path, capsys
):
    settings = small_settings({"train.max_steps": 1}).train
    lacking, having = (Plan(settings, tuple(range(90)), (), rows) for rows in ((), (90, 91)))
    assert (lacking.healthy_per_epoch, having.healthy_per_epoch) == (0, 10)
    assert lacking.augmentation.nodule_free == having.augmentation.nodule_free + 0.111
    trained(settings, store, tmp_path)
    assert "nodule-free parts of the scans stand in" in capsys.readouterr().out


def test_a_graft_brings_a_training_scans_nodule_and_leaves_the_rest(with_healthy):
    index, settings = with_healthy.index, small_settings(SHIPPED | {"train.healthy": 1}).train
    plan = Plan(settings, index.folds[0].train, (), index.healthy)
    requests = [
        each for epoch in range(1, 30) for batch in plan.list_batches(epoch) for each in batch
    ]
    grafts = [each for each in requests if each.donor is not None]
    assert {each.row for each in grafts} <= set(index.healthy)
    assert {each.donor for each in grafts} <= set(index.folds[0].train)
    assert len(grafts) / (len(requests) / 2) == pytest.approx(0.3, abs=0.06)
    samples = Samples(with_healthy, settings.recipe.augment)
    for request in grafts[:10]:
        image, mask = samples[request._replace(augmentation_seed=None)].numpy()
        (host, _), (donor, its_mask) = with_healthy.samples[[request.row, request.donor]]
        np.testing.assert_array_equal(mask, its_mask)
        np.testing.assert_array_equal(image[mask == 255], donor[mask == 255])
        assert (image == host).mean() > 0.7


def test_an_elastic_warp_moves_the_mask_with_the_image():
    shape = ellipse((128, 128), (60, 70), (30, 20)) * np.uint8(255)
    for seed in range(10):
        image, mask = bend(shape, shape, 0.015, np.random.default_rng(seed))
        assert ((image > 127) != (mask > 127)).sum() <= 4
        assert 20 < ((mask > 127) != (shape > 127)).sum() < 400


def test_a_teacher_gives_what_its_bundle_does_and_a_share_of_the_target(store, tmp_path):
    settings = small_settings({"train.teachers": ["fast"]}).train
    unpack_other_models(settings, store, tmp_path)
    teachers, bundle = Teachers(settings.teachers, tmp_path), load_model("fast")
    images, masks = (torch.tensor(store.samples[:4]) / 255).split(1, dim=1)
    opinions = teachers(images)
    for scan, opinion in zip(store.samples[:4, 0], opinions, strict=True):
        expected = resize_to_square(bundle.graphs[0].probability(resize_to_square(scan, 256)), 64)
        assert expected.max() > 0.5 and np.abs(opinion[0].numpy() - expected).mean() < 0.01

    student = Segmenter(settings.network, [0.3], [0.2]).eval()
    loss = Objective(student, settings.recipe, teachers)(images, masks, 1)
    expected = LOSSES["bce_dice"](student(images), 0.3 * masks + 0.7 * opinions)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-6)
    assert list_trained_on(settings, store).endswith(read_bundle("fast").trained_on[-BYTES:])


def test_a_students_weights_hold_no_teachers(store, tmp_path):
    settings = small_settings({"train.teachers": ["fast"], "train.max_steps": 1}).train
    trained(settings, store, tmp_path)
    student = Segmenter(settings.network, [0.3], [0.2])
    assert load_file(locate_weights(tmp_path / "model")).keys() == student.state_dict().keys()


def as_if_pretrained(overrides, store, monkeypatch):
    settings = small_settings(overrides | {"train.pretrained": True}).train
    monkeypatch.setattr("timm.models._builder.load_pretrained", lambda *_, **__: None)
    return build_initial_model(settings, store, None), settings


def test_only_a_pretrained_encoders_named_layers_are_frozen(store, monkeypatch):
    model, _ = as_if_pretrained({"recipe": "rapid"}, store, monkeypatch)
    frozen = {n.split(".")[2] for n, p in model.named_parameters() if not p.requires_grad}
    assert frozen == {"stem_0", "stem_1", "stages_0"}
    scratch = build_initial_model(small_settings({"recipe": "rapid"}).train, store, None)
    assert all(parameter.requires_grad for parameter in scratch.parameters())


def test_each_of_dinos_blocks_learns_slower_than_the_next(store, monkeypatch):
    model, settings = as_if_pretrained({"model": "dino"}, store, monkeypatch)
    groups = build_optimizer(model, settings).param_groups
    rates = {id(each): group["lr"] for group in groups for each in group["params"]}
    encoder = model.network.encoder
    layers = [encoder.pos_embed, *(block.attn.qkv.weight for block in encoder.blocks)]
    expected = [0.001 * 0.15 * 0.8**above for above in range(12, -1, -1)]
    assert [rates[id(each)] for each in layers] == pytest.approx(expected)
    assert rates[id(model.network.head.weight)] == 0.001
