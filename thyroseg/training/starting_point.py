"""Fine-tuning: a bundle's weights, read back from its ONNX graph."""

import torch

from thyroseg.errors import UserError
from thyroseg.inference.bundle import bundle_path, unpack
from thyroseg.models.quantisation import float_weights
from thyroseg.models.segmenter import Segmenter
from thyroseg.training.settings import StartingPoint

PREFIX = "segmenter."


def load_starting_point(model: Segmenter, start: StartingPoint) -> None:
    _, graph = unpack(bundle_path(start.bundle))
    own = model.state_dict()
    # The graph also holds buffers that a network makes for itself, such as Swin's window masks.
    rebuilt = {name for name, _ in model.named_buffers()} - own.keys()
    given = {
        name: torch.tensor(values)
        for stored, values in float_weights(graph).items()
        if stored.startswith(PREFIX) and (name := stored.removeprefix(PREFIX)) not in rebuilt
    }
    # No prediction uses these, so a graph may lack them.
    optional = ("num_batches_tracked", *getattr(model.network, "only_in_training", ()))
    needed = {name for name in own if not any(part in name for part in optional)}
    unfit = (needed - given.keys()) | (given.keys() - own.keys())
    unfit |= {name for name in given.keys() & own.keys() if given[name].shape != own[name].shape}
    if unfit:
        raise UserError(
            f"train.init_from={start.bundle} does not fit this network at {min(unfit)}: keep its "
            "options and its recipe's `normalise`. If thyroseg 0.1.0 made it, export it again"
        )
    model.load_state_dict(own | given)
