"""TN3K, and TG3K for the models that need it: from the authors' zip or the user's own copy."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal

from thyroseg.common.errors import UserError
from thyroseg.common.progress import tracked
from thyroseg.common.threads import in_threads
from thyroseg.data.healthy import HealthyScans, frames_in, store_healthy
from thyroseg.data.raw import GLANDS, RawIndex, Sample, numbered_sample, write_raw_index
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.listing import is_litter
from thyroseg.scans.reading import read_frames
from thyroseg.settings.fetch import FetchSettings

URL = "https://drive.google.com/uc?id=1reHyY5eTZ5uePXMVMzFOq5j3eFOSp50F"
SHA256 = "0ba1770076dab01b1f8fd661a227d80982168bc433de61c80fd266427b20cf60"
COUNTS: dict[Literal["trainval", "test"], int] = {"trainval": 2879, "test": 614}
CREDIT = (
    "TN3K, outlined by its authors' clinical experts: Gong et al., ISBI 2021, "
    "and Computers in Biology and Medicine, 2022"
)
GLANDS_COUNT = 3585
GLANDS_CREDIT = "TG3K, as published with TN3K by Gong et al."
# Frames run sweep after sweep. The last sweeps are held out, and a gap keeps them apart.
TRAINING_FRAMES, HELD_OUT_FRAMES = range(2700), range(2800, GLANDS_COUNT)
# Neighbouring frames are nearly equal.
FRAME_STEP = 5
HEALTHY_CREDIT = "TG3K, recorded by Wunderling et al. (2017) and prepared by Gong et al."
SEARCH_DEPTH = 3
MAX_FILE_BYTES = 20_000_000
Pair = tuple[Sample, Traversable, Traversable]


def fetch_tn3k(raw: Path, settings: FetchSettings, takes_healthy: bool = False) -> RawIndex:
    """Stores TN3K, and those of TG3K's gland masks and healthy scans that are wanted."""
    with _opened_copy(raw) as top:
        root = _find_root(top, "trainval-image")
        if root is None:
            raise UserError(f"{top} holds no trainval-image folder: point TN3K_PATH at TN3K")
        if settings.glands:
            _take(_pair_glands(top, settings.part_of_tg3k), raw / GLANDS, "tg3k", GLANDS_CREDIT)
        if takes_healthy:
            _take_healthy(top, raw, settings.healthy)
        pairs = [
            (replace(sample, peak_mask=settings.peak_masks), image, mask)
            for split, count in COUNTS.items()
            for sample, image, mask in _numbered_pairs(root, split, split, count)
        ]
        return _take(pairs, raw, "tn3k", CREDIT)


def fetch_healthy_tg3k(raw: Path, trains: bool) -> None:
    """Stores TG3K's healthy scans, if the user's copy of TN3K holds them."""
    with _opened_copy(raw) as top:
        _take_healthy(top, raw, trains)


def own_copy() -> str | None:
    return os.environ.get("TN3K_PATH") or None


def copy_lacks_tg3k() -> bool:
    """Tells whether the user has a copy of their own without TG3K. The download has it."""
    if not own_copy():
        return False
    with _opened_copy(Path()) as top:
        return _find_root(top, "thyroid-image") is None


def _take_healthy(top: Traversable, raw: Path, trains: bool) -> None:
    if root := _find_root(top, "thyroid-image"):
        kept, held_out = (
            frames_in(_thin_frames(root / "thyroid-image", numbers).values())
            for numbers in (TRAINING_FRAMES, HELD_OUT_FRAMES)
        )
        store_healthy(raw, HealthyScans(kept, held_out, HEALTHY_CREDIT), trains)


def _thin_frames(folder: Traversable, numbers: range) -> dict[int, Traversable]:
    """Gives one in five of those frames by number, or all of a copy that is thinned already."""
    stems = {entry.name.partition(".")[0]: entry for entry in folder.iterdir()}
    present = [number for number in numbers if f"{number:04d}" in stems]
    step = max(1, round(FRAME_STEP * len(present) / len(numbers)))
    return {number: stems[f"{number:04d}"] for number in present[::step]}


def _pair_glands(top: Traversable, is_part: bool) -> list[Pair]:
    root = _find_root(top, "thyroid-image")
    if root is None or not (root / "thyroid-mask").is_dir():
        raise UserError(
            f"this model needs TG3K, and {top} holds no thyroid-image and thyroid-mask folders: "
            "point TN3K_PATH at the authors' zip, or at the folder that holds both tn3k and tg3k"
        )
    if not is_part:
        return _numbered_pairs(root, "thyroid", "trainval", GLANDS_COUNT)
    images, masks = (
        _thin_frames(root / f"thyroid-{kind}", TRAINING_FRAMES) for kind in ("image", "mask")
    )
    if not images or images.keys() != masks.keys():
        raise UserError(f"{root} should hold frames such as 0000.jpg, and a mask for each")
    return [(numbered_sample("trainval", e, ".jpg"), images[e], masks[e]) for e in images]


def _numbered_pairs(
    root: Traversable, prefix: str, split: Literal["trainval", "test"], count: int
) -> list[Pair]:
    images, masks = (
        _numbered_files(root / f"{prefix}-{kind}", count) for kind in ("image", "mask")
    )
    samples = [numbered_sample(split, index, ".jpg") for index in range(count)]
    return list(zip(samples, images, masks, strict=True))


def _take(pairs: list[Pair], raw: Path, dataset: str, credit: str) -> RawIndex:
    for sample, image, mask in pairs:
        _copy(image, raw / "images" / sample.file)
        _copy(mask, raw / "masks" / sample.file)
    checks = in_threads(lambda pair: _check_pair(raw, *pair), pairs)
    for _ in tracked(checks, f"checking {dataset.upper()}", len(pairs)):
        pass
    return write_raw_index(raw, dataset, credit, [sample for sample, _, _ in pairs])


@contextmanager
def _opened_copy(scratch: Path) -> Iterator[Traversable]:
    if given := own_copy():
        path = Path(given).expanduser()
    else:
        from thyroseg.data.download import download  # Its libraries are slow to import.

        path = scratch / "download.zip"
        try:
            download(URL, SHA256, path)
        except UserError as cause:
            raise UserError(
                f"{cause}. Get the zip from {URL} in a browser, "
                "then set TN3K_PATH to its absolute path"
            ) from None
    if path.is_dir():
        yield path
    elif zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                yield zipfile.Path(archive)
        except (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError) as cause:
            raise UserError(f"{path} cannot be unpacked: {cause}") from None
    elif path.exists():
        raise UserError(
            f"TN3K_PATH={given} is neither a folder nor a whole zip; unpack a .rar first"
        )
    else:
        raise UserError(f"TN3K_PATH={given} does not exist; give an absolute path")
    if not given:
        path.unlink()


def _find_root(folder: Traversable, holding: str, depth: int = SEARCH_DEPTH) -> Traversable | None:
    children = [child for child in folder.iterdir() if child.is_dir() and not is_litter(child.name)]
    if any(child.name == holding for child in children):
        return folder
    # The authors' archive holds other data sets beside it.
    children.sort(key=lambda child: (child.name.lower() != "tn3k", child.name))
    found = (_find_root(child, holding, depth - 1) for child in children if depth)
    return next(filter(None, found), None)


def _numbered_files(folder: Traversable, count: int) -> list[Traversable]:
    entries = folder.iterdir() if folder.is_dir() else ()
    present = {entry.name.lower(): entry for entry in entries if not is_litter(entry.name)}
    expected = [f"{index:04d}.jpg" for index in range(count)]
    if missing := [name for name in expected if name not in present]:
        raise UserError(f"{folder} lacks {len(missing)} of its {count} files, first {missing[0]}")
    if extra := sorted(present.keys() - set(expected)):
        raise UserError(f"{folder} holds {len(extra)} files that are not TN3K's, first {extra[0]}")
    return [present[name] for name in expected]


def _copy(source: Traversable, target: Path) -> None:
    """The target's name is ours and the size is capped, so a zip cannot write where it likes."""
    with source.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{source} is far larger than any TN3K file")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)


def _check_pair(raw: Path, sample: Sample, image: Traversable, mask: Traversable) -> None:
    shapes = set()
    for kind, original in (("images", image), ("masks", mask)):
        try:
            with (raw / kind / sample.file).open("rb") as file:
                shapes.add(next(read_frames(file)).grey.shape)
        except UnreadableScan as cause:
            raise UserError(f"{original}: {cause}") from None
    if len(shapes) > 1:
        raise UserError(f"{mask} is not the size of its image")
