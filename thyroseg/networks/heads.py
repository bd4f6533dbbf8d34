"""What a network gives training if it also learns from gland masks."""

from typing import NamedTuple, Protocol, runtime_checkable

from torch import Tensor


class Heads(NamedTuple):
    nodule: Tensor
    gland: Tensor
    """Both are (B, 1, S, S) logits."""
    nodule_size: Tensor | None = None
    """(B,): the fraction of the picture that the nodule covers."""


@runtime_checkable
class HasHeads(Protocol):
    def heads(self, images: Tensor) -> Heads: ...
