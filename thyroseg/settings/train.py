"""What `train` reads: the network, and the recipe that trains it."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue, StrictBool, field_validator

from thyroseg.common.frozen import Frozen
from thyroseg.common.own_code import own_module

Count = Annotated[int, Field(strict=True, gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
PositiveFraction = Annotated[float, Field(gt=0, le=1)]
BUILT_IN_LOSSES = ("bce", "dice", "bce_dice", "jaccard", "bce_jaccard")


class NetworkSettings(Frozen):
    name: str
    builder: str
    image_size: int
    channels: int
    pretrained: bool
    encoder: str | None
    switches: dict[str, bool]
    drop_path: float = 0
    own_options: dict[str, JsonValue] | None = None
    """Of a project's own model, and None for a built-in one."""

    @property
    def module(self) -> str:
        is_built_in = self.own_options is None
        return f"thyroseg.networks.{self.name}" if is_built_in else own_module(self.name)


class Augmentation(Frozen):
    # Probabilities.
    horizontal_flip: Fraction = 0
    vertical_flip: Fraction = 0
    close_up: Fraction = 0
    nodule_free: Fraction = 0
    erase_calipers: Fraction = 0
    false_calipers: Fraction = 0
    fade: Fraction = 0
    graft: Fraction = 0.3
    """Of a healthy scan, so it does nothing in a recipe without them."""
    # The largest change, drawn anew for each sample.
    rotate_degrees: float = Field(default=0, ge=0, le=180)
    zoom: float = Field(default=0, ge=0, lt=1)
    shift: Fraction = 0
    elastic: float = Field(default=0, ge=0, le=0.05)
    brightness: Fraction = 0
    contrast: Fraction = 0
    gamma: float = Field(default=0, ge=0, le=0.9)
    noise: Fraction = 0
    speckle: Fraction = 0
    blur: float = Field(default=0, ge=0, le=0.05)
    shading: Fraction = 0


class Recipe(Frozen):
    image_size: Annotated[Count, Field(ge=64, le=1024)]
    growth: tuple[PositiveFraction, ...] = Field(default=(1,), min_length=1)
    """The image size over equal parts of the run, as shares of `image_size`."""
    normalise: Literal["dataset", "imagenet"]
    loss: str
    loss_options: dict[str, JsonValue] | None = None
    """Of a project's own loss, and None for a built-in one."""
    boxed: StrictBool = False
    """Whether the model outlines the one nodule in a box that the user draws."""
    mirror_consistency: float = Field(default=0, ge=0)
    """The weight of the disagreement between a scan's map and its mirror image's."""
    healthy: Fraction = 0
    """Healthy scans in an epoch, for each training scan."""
    teacher_share: PositiveFraction = 0.7
    """Of the target, where there are teachers. The rest is the true mask."""
    start_teaches: StrictBool = False
    """Whether the model that is fine-tuned is also the teacher, where no other is named."""
    start_share: float = Field(default=0, ge=0, lt=1)
    """Of the final weights, which are a mean of the start's and the trained ones."""
    epochs: Count
    min_steps: Count | None = None
    """On few scans, epochs are added until the run has this many."""
    max_steps: Count | None = None
    batch_size: Count
    optimizer: Literal["adam", "adamw", "sgd"]
    lr: PositiveFraction
    encoder_lr_share: PositiveFraction = 1
    """Applies to a pretrained encoder, and to the whole of a model that is fine-tuned."""
    layer_decay: PositiveFraction = 1
    """Each block of `dino`'s encoder learns at this share of the next one's rate."""
    frozen: tuple[str, ...] = ()
    """Layers of a pretrained encoder that keep ImageNet's weights, by how their names start."""
    weight_decay: Fraction = 0
    drop_path: float = Field(default=0, ge=0, lt=1)
    """Stochastic depth in the encoders of `compact` and `dino`."""
    cpu_bf16: StrictBool = False
    """Mixed precision on a CPU too, if it has the instructions."""
    max_gradient_norm: float | None = Field(default=None, gt=0)
    schedule: Literal["constant", "hold_then_decay", "polynomial"]
    milestones: tuple[Count, ...] = ()
    augment: Augmentation = Augmentation()

    @field_validator("growth")
    @classmethod
    def _ends_at_full_size(cls, growth: tuple[float, ...]) -> tuple[float, ...]:
        if growth[-1] != 1:
            raise ValueError("should end at 1, the size at which the model is used")
        return growth


class NamedBundle(Frozen):
    bundle: str
    """A shipped model's name, or a path."""
    sha256: str

    @property
    def weights_file(self) -> str:
        """Where `unpack` puts them."""
        return f"{self.sha256[:16]}.safetensors"


class Teacher(NamedBundle):
    network: NetworkSettings
    """But for its channels, which only the weights tell."""


class Parallelism(Frozen):
    processes: Count = 1
    """On each machine."""
    machines: Count = 1

    @property
    def total(self) -> int:
        return self.processes * self.machines


class TrainSettings(Frozen):
    network: NetworkSettings
    recipe: Recipe
    sizes: tuple[int, ...]
    """`recipe.growth` in pixels, as this network can take it."""
    fold: int
    seed: int
    init_from: NamedBundle | None = None
    teachers: tuple[Teacher, ...] = ()
    parallelism: Parallelism = Parallelism()

    @property
    def stays_near_start(self) -> bool:
        """Whether the start's BatchNorm statistics stay, and its weights are averaged in."""
        return bool(self.init_from and self.recipe.start_share)

    @property
    def runs_own_code(self) -> bool:
        return any(module.startswith(own_module("")) for module in self.named_modules)

    @property
    def named_modules(self) -> list[str]:
        """Those that training imports by their names in these settings."""
        networks = (self.network, *(teacher.network for teacher in self.teachers))
        losses = [] if self.recipe.loss_options is None else [own_module(self.recipe.loss)]
        return [*(network.module for network in networks), *losses]
