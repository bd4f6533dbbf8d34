"""Which scans a model has trained on, so that it is never scored on one of them."""

from thyroseg.bundle.archive import Bundle, read_bundle
from thyroseg.common.errors import UserError
from thyroseg.data.store import Store
from thyroseg.scans.sketch import is_among, united
from thyroseg.settings.train import TrainSettings


def trained_on(settings: TrainSettings, store: Store) -> bytes:
    """The sketches of this run's training scans, and of its start's and its teachers'."""
    rows = (*store.index.folds[settings.fold].train, *store.index.glands, *store.index.healthy)
    sketches = [bytes.fromhex(store.sketches.of_rows[row]) for row in rows]
    others = filter(None, (settings.init_from, *settings.teachers))
    return united([*sketches, *(read_bundle(other.bundle).trained_on or b"" for other in others)])


def require_unseen(bundle: Bundle, setting: str, store: Store, fold: int) -> None:
    """`setting` is how the user named the bundle."""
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
