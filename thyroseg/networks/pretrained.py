"""Makes sure that a run's ImageNet weights are on this machine."""

from huggingface_hub import try_to_load_from_cache

from thyroseg.settings.train import TrainSettings


def require_pretrained_weights(settings: TrainSettings) -> None:
    """Downloads them, unless the run needs none or they are in the hub's cache."""
    network = settings.network
    if settings.init_from or not network.pretrained:
        return
    if isinstance(try_to_load_from_cache(f"timm/{network.encoder}", "model.safetensors"), str):
        return
    from thyroseg.networks.blocks.encoders import build_timm_model  # It takes seconds to import.

    build_timm_model(network)
