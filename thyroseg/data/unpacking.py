"""Gives training other models' weights as plain files, so that it need not know of bundles."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save

from thyroseg.bundle.archive import DamagedBundle, read_bundle
from thyroseg.common.errors import UserError
from thyroseg.data.provenance import require_unseen
from thyroseg.data.store import Store
from thyroseg.settings.train import NamedBundle, TrainSettings

CONTENTS = "contents.txt"


def unpack_other_models(settings: TrainSettings, store: Store, folder: Path) -> None:
    others: dict[str, NamedBundle] = {
        f"train.teachers={teacher.bundle}": teacher for teacher in settings.teachers
    }
    if start := settings.init_from:
        others[f"train.init_from={start.bundle}"] = start
    for setting, named in others.items():
        if not (file := folder / named.weights_file).exists():  # A teacher may be the start too.
            file.write_bytes(save(_checked_weights(named, setting, store, settings.fold)))
    # DVC needs an output even where there is nothing to unpack.
    lines = "".join(f"{named.weights_file} {setting}\n" for setting, named in others.items())
    (folder / CONTENTS).write_bytes(lines.encode())


def _checked_weights(
    named: NamedBundle, setting: str, store: Store, fold: int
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
