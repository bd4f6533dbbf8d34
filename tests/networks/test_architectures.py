"""What makes each network the one in its paper."""

import pytest
import timm
import torch
from torch import nn

from tests.builders import settings_with, small_settings
from tests.networks.receptive_field import reach
from thyroseg.common.errors import UserError
from thyroseg.networks.blocks.encoders import build_timm_features
from thyroseg.networks.blocks.fast_convnext import build_fast_convnext
from thyroseg.networks.blocks.swin import PatchExpansion, build_swin_pair
from thyroseg.networks.segmenter import Probabilities, Segmenter, build_network
from thyroseg.networks.swin_attn import AttentionGate
from thyroseg.networks.swin_mlp import HEIGHT_AXIS, WIDTH_AXIS, TokenizedMlp, shift_groups


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def full_size(name):
    return build_network(settings_with({"model": name, "train.pretrained": False}).train.network)


def millions(model):
    return sum(parameter.numel() for parameter in model.parameters()) / 1e6


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("compact", 28.1),
        ("unet", 31.0),
        ("swin_unet", 27.2),
        ("segnet", 29.4),
        ("fcn", 18.6),
        ("sgunet", 13.4),
        ("cgnet", 0.5),
        ("transunet", 105),
    ],
)
def test_parameter_counts(name, published):
    assert millions(full_size(name)) == pytest.approx(published, abs=0.1, rel=0.003)


def test_swin_b_has_the_papers_shapes_and_takes_a_step():
    model, images = full_size("swin_attn"), torch.randn(2, 3, 224, 224)
    assert 88 <= millions(model) <= 95
    shapes = []
    model.encoder.register_forward_hook(
        lambda _, __, maps: shapes.extend(m.shape[2:] for m in maps)
    )
    optimizer, before = (
        torch.optim.Adam(model.parameters(), 1e-4, fused=True),
        model.head.weight.clone(),
    )
    model(images).square().mean().backward()
    optimizer.step()
    assert shapes == [(56, 128), (28, 256), (14, 512), (7, 1024)]
    assert model.head.weight.isfinite().all() and not torch.equal(model.head.weight, before)


@pytest.mark.parametrize("name", ["swin_unet", "swin_mlp"])
def test_paper_a_runs_its_swins_at_256(name):
    with torch.no_grad():
        assert full_size(name)(torch.randn(1, 1, 256, 256)).shape == (1, 1, 256, 256)


def test_swin_mlp_is_small_with_mlps_at_the_coarse_levels():
    model = full_size("swin_mlp")
    assert millions(model) < 10
    assert [isinstance(down[1][0], TokenizedMlp) for down in model.downs] == [
        False,
        False,
        True,
        True,
    ]


def test_swin_unet_starts_its_decoder_as_a_copy_of_the_encoder():
    model = full_size("swin_unet")
    encoder, decoder = (
        part.blocks[1].attn.qkv.weight for part in (model.encoder.layers_2, model.levels[0])
    )
    assert torch.equal(encoder, decoder) and encoder is not decoder


@pytest.mark.parametrize("axis", [HEIGHT_AXIS, WIDTH_AXIS])
def test_the_shift_moves_five_groups_and_pads_with_zeros(axis):
    line = torch.arange(1.0, 6).view(1, 5, 1, 1).expand(1, 5, 5, 10).transpose(1, axis)
    moved = shift_groups(line, axis).transpose(1, axis)[0, :, 0, ::2].T
    assert moved.tolist() == [
        [3, 4, 5, 0, 0],
        [2, 3, 4, 5, 0],
        [1, 2, 3, 4, 5],
        [0, 1, 2, 3, 4],
        [0, 0, 1, 2, 3],
    ]


def block(side, rows, columns):
    inside = torch.zeros(side, side, dtype=torch.bool)
    inside[rows, columns] = True
    return inside


def test_windows_bound_attention_and_the_mask_stops_wrapping():
    plain, shifted = build_swin_pair(32, side=16, window=8)
    assert torch.equal(reach(plain, 16, 32, 7, 7), block(16, slice(0, 8), slice(0, 8)))
    assert torch.equal(reach(shifted, 16, 32, 7, 7), block(16, slice(4, 12), slice(4, 12)))
    assert torch.equal(reach(shifted, 16, 32, 0, 0), block(16, slice(0, 4), slice(0, 4)))


def test_a_tokenized_mlp_sees_two_shifts_and_a_3x3_kernel():
    assert torch.equal(reach(TokenizedMlp(20), 11, 20, 5, 5), block(11, slice(2, 9), slice(2, 9)))


def test_patch_expansion_keeps_each_token_in_place():
    assert torch.equal(reach(PatchExpansion(8, 4), 4, 8, 5, 2), block(4, 2, 1))


def test_the_gate_is_the_papers_formula():
    gate, skip, gating = AttentionGate(3, 4), torch.randn(1, 3, 1, 1), torch.randn(1, 4, 1, 1)
    assert gate.gamma.item() == 1
    nn.init.constant_(gate.gamma, 0.7)
    w_x, w_g, psi = (
        layer.weight.flatten(1) for layer in (gate.from_skip, gate.from_gating, gate.psi)
    )
    inner = torch.relu(w_x @ skip.flatten() + w_g @ gating.flatten() + gate.from_gating.bias)
    torch.testing.assert_close(
        gate(skip, gating), skip * 0.7 * torch.sigmoid(psi @ inner + gate.psi.bias)
    )


@pytest.mark.parametrize(("gates", "count"), [(True, 3), (False, 0)])
def test_the_gates_can_be_switched_off(gates, count):
    model = build_network(
        small_settings({"model": "swin_attn", "models.swin_attn.gates": gates}).train.network
    )
    assert sum(isinstance(module, AttentionGate) for module in model.modules()) == count
    assert model(torch.randn(2, 3, 64, 64)).shape == (2, 1, 64, 64)


def test_fast_convnext_has_timms_outputs_and_gradients():
    settings, images = small_settings().train.network, torch.randn(2, 1, 64, 96).double()
    results = []
    for build in (build_timm_features, build_fast_convnext):
        torch.manual_seed(1)
        encoder = build(settings).double()
        for name, parameter in encoder.named_parameters():
            if name.endswith("gamma"):  # It starts near zero, which would hide the blocks.
                nn.init.ones_(parameter)
        features = encoder(images)[-1]
        features.square().sum().backward()
        results.append(
            [features, *(parameter.grad.flatten() for parameter in encoder.parameters())]
        )
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("encoder", ["resnet18", "mobilenetv3_large_100", "efficientnet_b0"])
def test_compact_takes_other_encoders(encoder):
    model = build_network(small_settings({"models.compact.encoder": encoder}).train.network)
    assert model(torch.randn(2, 1, 64, 64)).shape == (2, 1, 64, 64)


def test_weights_that_cannot_be_had_are_an_error(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", offline)
    with pytest.raises(UserError, match=r"cannot be had \(no route\).*train.pretrained=false"):
        build_network(settings_with({}).train.network)


def test_mirror_averaging_makes_the_output_symmetric():
    segmenter, grey = (
        Segmenter(small_settings().train.network, [0.5], [0.2]).eval(),
        torch.rand(2, 1, 64, 64),
    )
    mirrored, plain = Probabilities(segmenter, mirror=True), Probabilities(segmenter, mirror=False)
    torch.testing.assert_close(mirrored(grey), (plain(grey) + plain(grey.flip(3)).flip(3)) / 2)
    torch.testing.assert_close(mirrored(grey.flip(3)), mirrored(grey).flip(3))
