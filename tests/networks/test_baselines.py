"""What defines the baselines that are written here."""

import pytest
import torch
from torch import nn

from tests.builders import small_settings
from tests.networks.receptive_field import reach
from thyroseg.networks.cgnet import JointContext
from thyroseg.networks.cpfnet import PyramidGuidance, ScaleAwareFusion
from thyroseg.networks.segmenter import build_network
from thyroseg.networks.uctransnet import WIDTHS, ChannelLayer


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def offsets_seen(module, width):
    """How far along its row an output pixel reads."""
    seen = reach(lambda x: module(x.permute(0, 3, 1, 2)).sum(1)[..., None], 11, width, 5, 5)
    return (seen[5].nonzero().flatten() - 5).tolist()


def test_cgnet_joins_a_local_and_a_dilated_view():
    assert offsets_seen(JointContext(4, dilation=4).eval(), 4) == [-4, -1, 0, 1, 4]


def test_cpfnet_applies_one_kernel_at_three_dilations():
    fusion = ScaleAwareFusion(32).eval()
    nn.init.ones_(fusion.gamma)
    for chooser in fusion.choosers:
        nn.init.zeros_(chooser[-2].weight)  # Fixed weights leave only the kernel's own reach.
    assert offsets_seen(fusion, 32) == [-4, -2, -1, 0, 1, 2, 4]


def test_cpfnets_skip_reads_every_deeper_stage():
    stages = [torch.randn(2, 4 << k, 8 >> k, 8 >> k, requires_grad=True) for k in range(3)]
    PyramidGuidance([4, 8, 16])(stages)[0, 0, 0, 0].backward()
    assert all(stage.grad.any() for stage in stages)


def test_segnet_passes_positions_and_no_features_to_its_decoder():
    model = build_network(small_settings({"model": "segnet"}).train.network).eval()
    images = torch.randn(1, 3, 64, 64)

    def output_with(change):
        def hook(_, __, maps):
            return [*map(change, maps[:-1]), maps[-1]]

        with model.encoder.register_forward_hook(hook), torch.no_grad():
            return model(images)

    plain = output_with(lambda features: features)
    assert torch.equal(output_with(lambda features: 2 * features), plain)
    assert not torch.equal(output_with(torch.neg), plain)


def test_uctransnet_attends_across_skips_whatever_the_order_of_patches():
    layer, order = ChannelLayer(), torch.randperm(9)
    skips = [torch.randn(1, 9, width, requires_grad=True) for width in WIDTHS]
    finest = layer(skips)[0]
    torch.testing.assert_close(layer([skip[:, order] for skip in skips])[0], finest[:, order])
    finest[0, 0, 0].backward()
    assert all(skip.grad.any() for skip in skips)
