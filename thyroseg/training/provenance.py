"""Which scans a model has trained on, so that it is never scored on one of them."""

from thyroseg.errors import UserError
from thyroseg.inference.bundle import bundle_path, read_description, read_trained_on
from thyroseg.scans.sketch import is_among
from thyroseg.training.settings import TrainSettings
from thyroseg.training.store import Store


def trained_on(settings: TrainSettings, store: Store) -> bytes:
    """The sketches of this run's training scans, and of its starting model's."""
    rows = (*store.index.folds[settings.fold].train, *store.index.glands)
    own = b"".join(bytes.fromhex(store.sketches.of_rows[row]) for row in rows)
    start = settings.init_from
    return own + ((start and read_trained_on(bundle_path(start.bundle))) or b"")


def require_unseen(settings: TrainSettings, store: Store) -> None:
    if not settings.init_from:
        return
    path, sketches = bundle_path(settings.init_from.bundle), store.sketches
    theirs = read_description(path).training_data
    # TN3K's published folds stand as they are, with their few near-duplicates.
    if theirs["dataset"] == sketches.dataset == "tn3k" and theirs["fold"] == settings.fold:
        return
    rows = store.index.folds[settings.fold].val
    scored = {store.index.ids[row]: sketches.of_rows[row] for row in rows} | sketches.of_tests
    known = read_trained_on(path) or b""
    if seen := [name for name, each in scored.items() if is_among(bytes.fromhex(each), known)]:
        raise UserError(
            f"train.init_from={settings.init_from.bundle} was trained on {len(seen)} of the "
            f"{len(scored)} scans that this run would be scored on: {' '.join(seen[:20])}. Keep "
            "the fold that it had, or leave them out; `thyroseg lookup` gives their files"
        )
