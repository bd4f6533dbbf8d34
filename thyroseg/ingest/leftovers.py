"""Says why files found no partner. A format that cannot be read is named once."""

import re
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from thyroseg.common.errors import UserError
from thyroseg.ingest.findings import FORMATS, LEFT_OUT, UNPAIRED, Findings
from thyroseg.ingest.names import MASK_AFFIX, Entry, folded
from thyroseg.scans.frame import NotAScan, UnreadableScan
from thyroseg.scans.listing import EXTENSIONS
from thyroseg.scans.reading import OTHER_FORMAT, read_frames

LABEL_FORMATS = "picture masks, NIfTI, NRRD, DICOM SEG, COCO, LabelMe's JSON or CVAT's XML"


def require_some_masks(root: Path, images: list[Entry], documents: list[str]) -> None:
    """For a folder in which none was found."""
    paths = [*(image.path for image in images), *documents]
    stems = Counter(map(_bare_stem, paths))
    others = [p for p in paths if _suffix(p) not in ("", *EXTENSIONS)]
    # Labels are a file for each scan, or one list of them all.
    likely = [p for p in others if stems[_bare_stem(p)] > 1] or [
        p for p in others if _suffix(p) in (".json", ".xml")
    ]
    if likely:
        suffix, count = Counter(map(_suffix, likely)).most_common(1)[0]
        example = next(path for path in likely if _suffix(path) == suffix)
        raise UserError(
            f"{root} holds no labels that can be read. If they are in {_files(count, example)}, "
            f"export them as {LABEL_FORMATS}"
        )
    raise UserError(
        f"{root} holds no masks: put them in a folder named masks or labels beside the "
        "images, or end their names with _mask"
    )


def unlabelled_scans(
    root: Path,
    paired: list[Entry],
    images: list[Entry],
    masks: list[Entry],
    has_test_masks: bool,
    findings: Findings,
) -> list[Entry]:
    """Those of the `images` that are left which simply lack a mask. It reports all the rest."""
    causes = {entry: _why_unread(root / entry.path) for entry in (*images, *masks)}
    stems = Counter(_bare_stem(entry.stem) for entry in causes)
    foreign: dict[str, list[Entry]] = defaultdict(list)
    for entry, cause in causes.items():
        is_needed = entry.is_mask or stems[_bare_stem(entry.stem)] > 1
        if is_needed and str(cause) == OTHER_FORMAT and _suffix(entry.path) not in EXTENSIONS:
            foreign[_suffix(entry.path)].append(entry)
    for first, *more in foreign.values():
        advice = f"labels as {LABEL_FORMATS}" if first.is_mask else "scans as PNG or DICOM"
        findings.problems[FORMATS].append(f"{_files(1 + len(more), first.path)}; export {advice}")
    explained = {_bare_stem(entry.stem) for group in foreign.values() for entry in group}
    by_stem, unlabelled = {entry.stem: entry.path for entry in paired}, []
    for entry in (each for each in causes if _bare_stem(each.stem) not in explained):
        if not entry.is_mask and "imagests/" in folded(entry.path) and not has_test_masks:
            findings.notes[LEFT_OUT].append(f"{entry.path}: nnU-Net test scan without a label")
        elif not entry.is_mask and isinstance(causes[entry], NotAScan):
            findings.notes[LEFT_OUT].append(f"{entry.path}: {causes[entry]}")
        elif (second := _second_of_a_pair(entry, by_stem)) or entry.is_mask:
            findings.problems[UNPAIRED].append(f"{entry.path} {second or 'has no scan'}")
        else:
            unlabelled.append(entry)
    return unlabelled


def is_stray(file: Path) -> bool:
    """Such as a disc's AUTORUN.INF."""
    is_named_as_ours = _suffix(file.name) in (".json", *EXTENSIONS)
    return not is_named_as_ours and isinstance(_why_unread(file), NotAScan)


def _why_unread(file: Path) -> Exception | None:
    """An export holds reports, viewers and other modalities, of which none needs a mask."""
    if not file.is_file() or file.suffix.lower() == ".json":
        return None
    try:
        with file.open("rb") as opened:
            next(read_frames(opened, name=file.name))
    except (UnreadableScan, OSError) as cause:
        return cause.with_traceback(None)
    return None


def _second_of_a_pair(entry: Entry, paired: dict[str, str]) -> str | None:
    stem, _, number = entry.stem.rpartition("_")
    bare = MASK_AFFIX.sub("", stem)
    if not number.isdigit() or bare not in paired:
        return None
    if entry.is_mask or bare != stem:
        return f"is a second mask of {paired[bare]}; keep one, with all of its nodules"
    if re.search(r"images(tr|ts)/", folded(entry.path)):
        return f"is a second channel of {paired[bare]}; keep only the B-mode picture, as _0000"
    return None


def _suffix(path: str) -> str:
    """Empty where the name ends in a number, as a DICOM UID does."""
    suffix = PurePosixPath(folded(path).removesuffix(".gz")).suffix
    return "" if suffix[1:].isdigit() else suffix


def _bare_stem(path: str) -> str:
    """What a scan and its labels have in common, whatever their formats."""
    name = PurePosixPath(folded(path).removesuffix(".gz")).name
    return MASK_AFFIX.sub("", name.removesuffix(_suffix(name)))


def _files(count: int, example: str) -> str:
    return f"the {count} {_suffix(example)} files such as {example}" if count > 1 else example
