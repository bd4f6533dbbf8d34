"""What stops a run before it spends time: weights that cannot be had, and a network's output."""

import pytest
from torch import nn

from tests.builders import settings_with, small_settings
from thyroseg.common.errors import UserError
from thyroseg.networks import segmenter
from thyroseg.networks.pretrained import require_pretrained_weights


def test_weights_that_cannot_be_had_are_named_unless_the_run_needs_none():
    absent = {"models.compact.encoder": "resnet18.none"}
    with pytest.raises(UserError, match=r"weights of resnet18\.none cannot be had"):
        require_pretrained_weights(settings_with(absent).train)
    for other in ({"train.pretrained": False}, {"train.init_from": "fast"}):
        require_pretrained_weights(settings_with(absent | other).train)


def test_an_own_network_that_gives_a_tuple_in_training_gets_one_line(monkeypatch):
    class Supervised(nn.Conv2d):
        def forward(self, images):
            logits = super().forward(images)
            return (logits, logits) if self.training else logits

    monkeypatch.setattr(segmenter, "own_function", lambda *_: lambda *_: Supervised(1, 1, 1))
    settings = small_settings().train.network.model_copy(update={"own_options": {}})
    with pytest.raises(UserError, match="gives tuple for two scans in training"):
        segmenter.build_network(settings)
