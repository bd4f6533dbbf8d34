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
from thyroseg.data.download import download
from thyroseg.data.healthy import frames_in, write_healthy
from thyroseg.data.raw import GLANDS, RawIndex, Sample, numbered_sample, write_raw_index
from thyroseg.scans.frame import UnreadableScan
from thyroseg.scans.listing import is_litter
from thyroseg.scans.reading import read_frames

URL = "https://drive.google.com/uc?id=1reHyY5eTZ5uePXMVMzFOq5j3eFOSp50F"
SHA256 = "0ba1770076dab01b1f8fd661a227d80982168bc433de61c80fd266427b20cf60"
COUNTS: dict[Literal["trainval", "test"], int] = {"trainval": 2879, "test": 614}
CREDIT = (
    "TN3K, outlined by its authors' clinical experts: Gong et al., ISBI 2021, "
    "and Computers in Biology and Medicine, 2022"
)
GLANDS_COUNT = 3585
GLANDS_CREDIT = "TG3K, as published with TN3K by Gong et al."
# Frames run sweep after sweep. Neighbours are nearly equal, and the last sweeps are held out.
HEALTHY_FRAMES = slice(0, 2700, 5)
HEALTHY_CREDIT = "TG3K, recorded by Wunderling et al. (2017) and prepared by Gong et al."
SEARCH_DEPTH = 3
MAX_FILE_BYTES = 20_000_000
Pair = tuple[Sample, Traversable, Traversable]


def fetch_tn3k(
    raw: Path, glands: bool = False, healthy: bool = False, peak_masks: bool = False
) -> RawIndex:
    """`glands` and `healthy` each add a data set that is made of TG3K."""
    with _opened_copy(raw) as top:
        root = _find_root(top, "trainval-image")
        if root is None:
            raise UserError(f"{top} holds no trainval-image folder: point TN3K_PATH at TN3K")
        if glands:
            _take(_tg3k_pairs(top, "this model needs TG3K"), raw / GLANDS, "tg3k", GLANDS_CREDIT)
        if healthy:
            _take_healthy(top, raw)
        pairs = [
            (replace(sample, peak_mask=peak_masks), image, mask)
            for split, count in COUNTS.items()
            for sample, image, mask in _numbered_pairs(root, split, split, count)
        ]
        return _take(pairs, raw, "tn3k", CREDIT)


def fetch_healthy_tg3k(raw: Path) -> None:
    with _opened_copy(raw) as top:
        _take_healthy(top, raw)


def _take_healthy(top: Traversable, raw: Path) -> None:
    pairs = _tg3k_pairs(top, "train.healthy needs HEALTHY_PATH or TG3K")[HEALTHY_FRAMES]
    write_healthy(raw, frames_in([image for _, image, _ in pairs]), HEALTHY_CREDIT)


def copy_lacks_tg3k() -> bool:
    """The download has it; a copy of the user's own may not."""
    if not os.environ.get("TN3K_PATH"):
        return False
    with _opened_copy(Path()) as top:
        return _find_root(top, "thyroid-image") is None


def _tg3k_pairs(top: Traversable, need: str) -> list[Pair]:
    root = _find_root(top, "thyroid-image")
    if root is None:
        raise UserError(
            f"{need}, and {top} holds no thyroid-image folder: point TN3K_PATH at "
            "the authors' zip, or at the folder that holds both tn3k and tg3k"
        )
    return _numbered_pairs(root, "thyroid", "trainval", GLANDS_COUNT)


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
    if given := os.environ.get("TN3K_PATH"):
        path = Path(given).expanduser()
    else:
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
