"""Every model's name, builder and limits. No torch, so that `configure` can check them fast."""

from dataclasses import dataclass

SWINS = tuple(f"swin_{size}_patch4_window7_224" for size in ("tiny", "small", "base", "large"))
CONVNETS = (
    *(f"convnext_{size}" for size in ("atto", "femto", "pico", "nano", "tiny", "small", "base")),
    *("resnet18", "resnet34", "resnet50", "efficientnet_b0", "mobilenetv3_large_100"),
)


@dataclass(frozen=True)
class Architecture:
    builder: str
    """A class in `thyroseg/models/<name>.py`, which takes a `NetworkSettings`."""
    encoders: tuple[str, ...] = ()
    """The timm architectures that its `encoder` option takes. Without any, none is pretrained."""
    switches: tuple[str, ...] = ()
    """Its true-or-false options."""
    size_multiple: int = 32
    fixed_size: bool = False
    """Built for one size, so it cannot start training on smaller images."""


ARCHITECTURES = {
    "compact": Architecture("Compact", CONVNETS),
    "swin_attn": Architecture("SwinAttn", SWINS, switches=("gates",), fixed_size=True),
    "swin_mlp": Architecture("SwinMlp", size_multiple=64, fixed_size=True),
    "swin_unet": Architecture("SwinUnet", SWINS[:1], fixed_size=True),
    "unet": Architecture("Unet", size_multiple=16),
}
