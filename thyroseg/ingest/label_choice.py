"""Checks that it is clear which of a folder's labels is the nodule."""

from collections import Counter

from thyroseg.ingest.findings import LABELS, Findings
from thyroseg.ingest.formats.region import Label
from thyroseg.ingest.rows import Scan
from thyroseg.settings.fetch import Labels

WHITE = 255


def check_choice(scans: list[Scan], chosen: Labels | None, findings: Findings) -> None:
    """Stops the run where there are several labels, until the user has named the nodule's."""
    read = [scan for scan in scans if scan.id]
    held = Counter(scan.labels for scan in read)
    keys = _identify({label for labels in held for label in labels})
    counts: Counter[int | str] = Counter()
    for labels, count in held.items():
        counts.update(dict.fromkeys({keys[label] for label in labels}, count))
    ordered = sorted(counts, key=lambda key: f"{key:>6}")
    listed = ", ".join(f"{key} (in {counts[key]})" for key in ordered)
    # 0/1 and 0/255 are two ways to save the same thing, unless one mask has both.
    kinds = {WHITE if key == 1 else key for key in counts}
    mixed = next((scan for scan in read if len({keys[each] for each in scan.labels}) > 1), None)
    absent = [one for one in chosen or () if not any(_is_named(label, one) for label in keys)]
    if read and not counts:
        findings.add_problem(LABELS, "every mask is empty")
    elif read and absent:
        findings.add_problem(LABELS, f"no mask holds label {absent[0]}; they hold {listed}")
    elif cause := chosen and _find_misfit(chosen, set(keys)):
        findings.add_problem(LABELS, f"{cause}; the masks hold {listed}")
    elif chosen:
        findings.notes[LABELS].append(f"the masks hold {listed}; taken as nodule: {list(chosen)}")
    elif mixed or len(kinds) > 1:
        example = f", as does the mask of {mixed.name}" if mixed else ""
        findings.add_problem(
            LABELS,
            f"the masks hold several label values{example}: {listed}. "
            "Name the nodule's with -S data.label=N, or --label N",
        )
    elif any(isinstance(key, str) for key in counts):
        findings.notes[LABELS].append(f"taken as nodule: the masks' one label, {listed}")


def _identify(labels: set[Label]) -> dict[Label, int | str]:
    """Gives equal labels one key. A name goes first, as tools number each file's labels anew."""
    keys: dict[Label, int | str] = {label: label.kind for label in labels if label.kind}
    values = [WHITE]
    # A JPEG's value joins an exact one that is near it, so the exact ones come first.
    for label in sorted(labels - keys.keys(), key=lambda e: (e.is_approximate, e.value or 0)):
        values.append(next(filter(label.has_value, values), label.value or 0))
        keys[label] = values[-1]
    return keys


def _find_misfit(chosen: Labels, labels: set[Label]) -> str | None:
    """Names a choice that would leave some files' nodules out, or take another label in, unseen."""
    has_names, has_values = (any(isinstance(e, kind) for e in chosen) for kind in (str, int))
    if not has_values and not all(label.name for label in labels):
        return "some masks have values without names, so give the nodule's value too"
    if not has_names and any(label.value is None for label in labels):
        return "some labels have names without values, so give the nodule's name too"
    for value in () if has_names else chosen:
        if len({label.kind for label in labels if label.value == value and label.name}) > 1:
            return f"label {value} has several names, so choose by name"
    return None


def _is_named(label: Label, chosen: int | str) -> bool:
    return label.has_value(chosen) if isinstance(chosen, int) else label.is_among([chosen])
