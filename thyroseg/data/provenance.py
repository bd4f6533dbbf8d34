"""Which scans other models have trained on, and their weights as plain files for training."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save

from thyroseg.bundle.archive import Bundle, DamagedBundle, read_bundle
from thyroseg.common.errors import UserError
from thyroseg.data.store import Store
from thyroseg.scan_area.sketch import is_among, unite_sketches
from thyroseg.settings.train import NamedBundle, TrainSettings

CONTENTS = "contents.txt"


def list_trained_on(settings: TrainSettings, store: Store) -> bytes:
    """Gives the sketches of this run's training scans, and of its start's and its teachers'."""
    rows = (*store.index.folds[settings.fold].train, *store.index.glands, *store.index.healthy)
    sketches = [bytes.fromhex(store.sketches.of_rows[row]) for row in rows]
    others = filter(None, (settings.init_from, *settings.teachers))
    return unite_sketches(
        [*sketches, *(read_bundle(other.bundle).trained_on or b"" for other in others)]
    )


def require_unseen(bundle: Bundle, setting: str, store: Store, fold: int) -> None:
    """Refuses a bundle that trained on scans that this run scores. `setting` is its name."""
    theirs, sketches = bundle.description.training_data, store.sketches
    # TN3K's published folds stand as they are, with their few near-duplicates.
    if theirs["dataset"] == sketches.dataset == "tn3k" and theirs["fold"] == fold:
        return
    rows = store.index.folds[fold].val
    scored = {store.index.ids[row]: sketches.of_rows[row] for row in rows} | sketches.of_tests
    known = bundle.trained_on or b""
    if seen := [name for name, each in scored.items() if is_among(bytes.fromhex(each), known)]:
        raise UserError(
            f"{setting} was trained on {len(seen)} of the "
            f"{len(scored)} scans that this run would be scored on: {' '.join(seen[:20])}. Keep "
            "the fold that it had, or leave them out; `thyroseg lookup` gives their files"
        )


def unpack_other_models(settings: TrainSettings, store: Store, folder: Path) -> None:
    others: dict[str, NamedBundle] = {}
    if start := settings.init_from:
        others[f"train.init_from={start.bundle}"] = start
    others |= {f"train.teachers={teacher.bundle}": teacher for teacher in settings.teachers}
    for setting, named in others.items():
        if not (file := folder / named.weights_file).exists():  # A teacher may be the start too.
            file.write_bytes(save(_read_weights(named, setting, store, settings.fold)))
    # DVC needs an output even where there is nothing to unpack.
    lines = "".join(f"{named.weights_file} {setting}\n" for setting, named in others.items())
    (folder / CONTENTS).write_bytes(lines.encode())


def _read_weights(
    named: NamedBundle, setting: str, store: Store, fold: int
) -> dict[str, np.ndarray]:
    # onnx is slow to import, and most runs have nothing to unpack.
    from google.protobuf.message import DecodeError

    from thyroseg.bundle.weights import read_segmenter_weights

    bundle = read_bundle(named.bundle)
    if bundle.sha256 != named.sha256:
        raise UserError(f"{named.bundle} has changed since the last run; run `dvc repro`")
    require_unseen(bundle, setting, store, fold)
    try:
        return read_segmenter_weights(bundle.graph)
    except DecodeError:
        raise DamagedBundle(named.bundle) from None
