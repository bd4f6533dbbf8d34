"""timm encoders, with ImageNet weights or an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import timm

from thyroseg.common.errors import UserError
from thyroseg.settings.train import NetworkSettings


def build_timm_features(settings: NetworkSettings, **options: Any) -> Any:
    """Builds an encoder that returns its stages' feature maps, fine to coarse."""
    return build_timm_model(settings, features_only=True, **options)


def build_timm_model(settings: NetworkSettings, **options: Any) -> Any:
    """Builds the settings' timm model."""
    assert settings.encoder is not None
    with _explain_failure(settings):
        return timm.create_model(
            settings.encoder, pretrained=settings.pretrained, in_chans=settings.channels, **options
        )


def build_smp_network(architecture: str, settings: NetworkSettings) -> Any:
    """Builds a whole network of segmentation-models-pytorch, on a timm encoder."""
    import segmentation_models_pytorch as smp  # Slow to import, and most models do without.

    weights = True if settings.pretrained else None  # The encoder's name says which.
    with _explain_failure(settings):
        return smp.create_model(architecture, f"tu-{settings.encoder}", weights, settings.channels)


@contextmanager
def _explain_failure(settings: NetworkSettings) -> Iterator[None]:
    """Turns a failure to build or download an encoder into one line."""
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
