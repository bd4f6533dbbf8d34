"""Gives training another model's weights as a plain file, so that it need not know of bundles."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save

from thyroseg.bundle.archive import DamagedBundle, read_bundle
from thyroseg.common.errors import UserError
from thyroseg.data.provenance import require_unseen
from thyroseg.data.store import Store
from thyroseg.settings.train import START_WEIGHTS, StartingPoint, TrainSettings


def unpack_start(settings: TrainSettings, store: Store, folder: Path) -> None:
    """DVC needs an output even without a start, which is then a file of no weights."""
    weights = {}
    if start := settings.init_from:
        weights = _checked_weights(start, f"train.init_from={start.bundle}", store, settings.fold)
    (folder / START_WEIGHTS).write_bytes(save(weights))


def _checked_weights(
    named: StartingPoint, setting: str, store: Store, fold: int
) -> dict[str, np.ndarray]:
    # onnx is slow to import, and most runs have nothing to unpack.
    from google.protobuf.message import DecodeError

    from thyroseg.bundle.weights import segmenter_weights

    bundle = read_bundle(named.bundle)
    if bundle.sha256 != named.sha256:
        raise UserError(f"{named.bundle} has changed since the last run; run `dvc repro`")
    require_unseen(bundle, setting, store, fold)
    try:
        return segmenter_weights(bundle.graph)
    except DecodeError:
        raise DamagedBundle(named.bundle) from None
