"""Every model's name, builder and limits. No torch, so that `configure` can check them fast."""

from dataclasses import dataclass

SWINS = tuple(f"swin_{size}_patch4_window7_224" for size in ("tiny", "small", "base", "large"))
DINOS = ("vit_small_patch14_dinov2", "vit_base_patch14_dinov2")
RESNETS = ("resnet18", "resnet34", "resnet50")
CONVNETS = (
    *(f"convnext_{size}" for size in ("atto", "femto", "pico", "nano", "tiny", "small", "base")),
    *RESNETS,
    *("efficientnet_b0", "mobilenetv3_large_100"),
)


@dataclass(frozen=True)
class Architecture:
    builder: str
    """A class or function in `thyroseg/networks/<name>.py`, which takes a `NetworkSettings`."""
    encoders: tuple[str, ...] = ()
    """The timm architectures that its `encoder` option takes. Without any, none is pretrained."""
    switches: tuple[str, ...] = ()
    """Its true-or-false options."""
    size_multiple: int = 32
    fixed_size: bool = False
    """Built for one size, so it cannot start training on smaller images."""
    smallest_batch: int = 1
    needs_glands: bool = False
    """Half of each batch is scans with gland masks."""


# Nothing is known of a project's own model, so it sees one size, which most networks can halve.
OWN = Architecture("build", fixed_size=True)
ARCHITECTURES = {
    "compact": Architecture("Compact", CONVNETS),
    "dino": Architecture("Dino", DINOS, size_multiple=16, fixed_size=True),
    "swin_attn": Architecture("SwinAttn", SWINS, switches=("gates",), fixed_size=True),
    "swin_mlp": Architecture("SwinMlp", size_multiple=64, fixed_size=True),
    "swin_unet": Architecture("SwinUnet", SWINS[:1], fixed_size=True),
    "unet": Architecture("Unet", size_multiple=16),
    "cgnet": Architecture("CgNet", size_multiple=8),
    "cpfnet": Architecture("CpfNet", RESNETS),
    # Its pooled branch needs two samples for BatchNorm, and a batch may be one short.
    "deeplabv3plus": Architecture("deeplabv3plus", RESNETS, smallest_batch=3),
    "fcn": Architecture("Fcn", ("vgg16",)),
    "resunet": Architecture("resunet", RESNETS),
    "segnet": Architecture("SegNet", ("vgg16_bn",)),
    "sgunet": Architecture("SgUnet", size_multiple=16),
    "transunet": Architecture("TransUnet", size_multiple=16, fixed_size=True),
    "trfe": Architecture("trfe", size_multiple=16, smallest_batch=2, needs_glands=True),
    "trfe_plus": Architecture("trfe_plus", size_multiple=16, smallest_batch=2, needs_glands=True),
    "uctransnet": Architecture("UcTransNet", size_multiple=16, fixed_size=True),
    "unetpp": Architecture("unetpp", RESNETS),
}
