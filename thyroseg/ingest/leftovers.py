"""Says why files found no partner. A format that cannot be read is named once."""

import re
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from thyroseg.common.errors import UserError
from thyroseg.ingest.findings import FORMATS, PROBLEM, UNPAIRED, Findings
from thyroseg.ingest.formats.region import fold
from thyroseg.ingest.names import MASK_AFFIX, SHAPES_SUFFIX, Entry
from thyroseg.scans.frame import NotAScan, UnreadableScan
from thyroseg.scans.listing import EXTENSIONS
from thyroseg.scans.reading import OTHER_FORMAT, read_frames

LABEL_FORMATS = "picture masks, NIfTI, NRRD, DICOM SEG, COCO, LabelMe, CVAT, VOC or YOLO"


def refuse_for_lack_of_labels(root: Path, images: list[Entry], documents: list[str]) -> None:
    """Refuses a folder without labels, and names any files that may be meant as them."""
    paths = [*(image.path for image in images), *documents]
    stems = Counter(map(_take_bare_stem, paths))
    others = [p for p in paths if _take_suffix(p) not in ("", *EXTENSIONS)]
    # Labels are a file for each scan, or one list of them all.
    likely = [p for p in others if stems[_take_bare_stem(p)] > 1] or [
        p for p in others if _take_suffix(p) in (".json", ".xml")
    ]
    if likely:
        suffix, count = Counter(map(_take_suffix, likely)).most_common(1)[0]
        example = next(path for path in likely if _take_suffix(path) == suffix)
        raise UserError(
            f"{root} holds no labels that can be read. If they are in "
            f"{_name_files(count, example)}, export them as {LABEL_FORMATS}"
        )
    raise UserError(
        f"{root} holds no masks: put them in a folder named masks or labels beside the "
        "images, or end their names with _mask"
    )


def explain_leftovers(
    root: Path,
    paired: list[Entry],
    images: list[Entry],
    masks: list[Entry],
    findings: Findings,
) -> list[Entry]:
    """Gives the scans that simply lack a mask, and accounts for all else that found no partner."""
    causes = {entry: _try_reading(root / entry.path) for entry in (*images, *masks)}
    stems = Counter(_take_bare_stem(entry.stem) for entry in causes)
    foreign: dict[str, list[Entry]] = defaultdict(list)
    for entry, cause in causes.items():
        is_needed = entry.is_mask or stems[_take_bare_stem(entry.stem)] > 1
        if is_needed and str(cause) == OTHER_FORMAT and _take_suffix(entry.path) not in EXTENSIONS:
            foreign[_take_suffix(entry.path)].append(entry)
    explained: dict[str, str] = {}
    for first, *more in foreign.values():
        advice = f"labels as {LABEL_FORMATS}" if first.is_mask else "scans as PNG or DICOM"
        line = f"{_name_files(1 + len(more), first.path)}; export {advice}"
        findings.add_problem(FORMATS, line)
        explained |= {_take_bare_stem(entry.stem): PROBLEM + line for entry in (first, *more)}

    by_stem, unlabelled = {entry.stem: entry.path for entry in paired}, []
    for entry, cause in causes.items():
        if problem := explained.get(_take_bare_stem(entry.stem)):
            findings.unused_files[entry.path] = problem
        elif not entry.is_mask and isinstance(cause, NotAScan):
            findings.unused_files[entry.path] = str(cause)
        elif (second := _explain_second(entry, by_stem)) or entry.is_mask:
            findings.add_problem(UNPAIRED, f"{entry.path} {second or 'has no scan'}", entry.path)
        else:
            unlabelled.append(entry)
    return unlabelled


def is_stray(file: Path) -> bool:
    """Tells whether a file is no scan at all, such as a disc's AUTORUN.INF."""
    is_named_as_ours = _take_suffix(file.name) in (".json", ".xml", ".txt", *EXTENSIONS)
    return not is_named_as_ours and isinstance(_try_reading(file), NotAScan)


def _try_reading(file: Path) -> Exception | None:
    """Gives why a file cannot be read. An export holds reports, viewers and other modalities."""
    if not file.is_file() or SHAPES_SUFFIX.search(file.name.lower()):
        return None
    try:
        with file.open("rb") as opened:
            next(read_frames(opened, name=file.name))
    except (UnreadableScan, OSError) as cause:
        return cause.with_traceback(None)
    return None


def _explain_second(entry: Entry, paired: dict[str, str]) -> str | None:
    stem, _, number = entry.stem.rpartition("_")
    bare = MASK_AFFIX.sub("", stem)
    if not number.isdigit() or bare not in paired:
        return None
    if entry.is_mask or bare != stem:
        return f"is a second mask of {paired[bare]}; keep one, with all of its nodules"
    if re.search(r"images(tr|ts)/", fold(entry.path)):
        return f"is a second channel of {paired[bare]}; keep only the B-mode picture, as _0000"
    return None


def _take_suffix(path: str) -> str:
    """Gives a name's ending, or nothing where it ends in a number, as a DICOM UID does."""
    suffix = PurePosixPath(fold(path).removesuffix(".gz")).suffix
    return "" if suffix[1:].isdigit() else suffix


def _take_bare_stem(path: str) -> str:
    """Gives what a scan's name and its labels' have in common, whatever their formats."""
    name = PurePosixPath(fold(path).removesuffix(".gz")).name
    return MASK_AFFIX.sub("", name.removesuffix(_take_suffix(name)))


def _name_files(count: int, example: str) -> str:
    return f"the {count} {_take_suffix(example)} files such as {example}" if count > 1 else example
