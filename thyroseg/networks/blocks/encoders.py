"""timm encoders, with ImageNet weights or an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import timm

from thyroseg.common.errors import UserError
from thyroseg.settings.train import NetworkSettings


def timm_features(settings: NetworkSettings, **options: Any) -> Any:
    """A module that returns its stages' feature maps, fine to coarse."""
    return timm_model(settings, features_only=True, **options)


def timm_model(settings: NetworkSettings, **options: Any) -> Any:
    assert settings.encoder is not None
    with _failure_explained(settings):
        return timm.create_model(
            settings.encoder, pretrained=settings.pretrained, in_chans=settings.channels, **options
        )


def smp_network(architecture: str, settings: NetworkSettings) -> Any:
    """A whole network from segmentation-models-pytorch, on a timm encoder."""
    import segmentation_models_pytorch as smp  # Slow to import, and most models do without.

    weights = True if settings.pretrained else None  # The encoder's name says which.
    with _failure_explained(settings):
        return smp.create_model(architecture, f"tu-{settings.encoder}", weights, settings.channels)


@contextmanager
def _failure_explained(settings: NetworkSettings) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client raises many types.
        cause = " ".join(str(error).split())[:200]
        if not settings.pretrained:
            raise UserError(f"the encoder {settings.encoder} cannot be built: {cause}") from None
        raise UserError(
            f"the pretrained weights of {settings.encoder} cannot be had ({cause}). Check the name "
            "and the network, or set train.pretrained=false to start from random weights"
        ) from None
