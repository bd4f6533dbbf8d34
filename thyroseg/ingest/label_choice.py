"""Checks that it is clear which of a folder's labels is the nodule."""

from collections import Counter
from collections.abc import Mapping

from thyroseg.ingest.findings import LABELS, Findings
from thyroseg.ingest.formats.region import Label
from thyroseg.scans.labels import same_label
from thyroseg.settings.fetch import Labels


def check_labels(
    held: Mapping[str, tuple[Label, ...]], chosen: Labels | None, findings: Findings
) -> None:
    """`held` has each scan's labels, by the scan's name."""
    counts: Counter[int | str] = Counter()
    for labels in held.values():
        counts.update({_identity(label, counts) for label in labels})
    listed = ", ".join(f"{key} (in {count})" for key, count in sorted(counts.items(), key=_order))
    # 0/1 and 0/255 are two ways to save the same thing, unless one mask has both.
    kinds = {255 if isinstance(k, int) and (k == 1 or same_label(k, 255)) else k for k in counts}
    mixed = next(
        (name for name, own in held.items() if len({_identity(e, counts) for e in own}) > 1), None
    )
    distinct = {label for labels in held.values() for label in labels}
    absent = [one for one in chosen or () if not any(_is(one, label) for label in distinct)]
    if held and not counts:
        findings.problems[LABELS].append("every mask is empty")
    elif held and absent:
        findings.problems[LABELS].append(f"no mask holds label {absent[0]}; they hold {listed}")
    elif cause := chosen and _misfit(chosen, distinct):
        findings.problems[LABELS].append(f"{cause}; the masks hold {listed}")
    elif chosen:
        findings.notes[LABELS].append(f"the masks hold {listed}; taken as nodule: {list(chosen)}")
    elif mixed or len(kinds) > 1:
        example = f", as does the mask of {mixed}" if mixed else ""
        findings.problems[LABELS].append(
            f"the masks hold several label values{example}: {listed}. "
            "Name the nodule's with -S data.label=N, or --label N"
        )
    elif any(isinstance(key, str) for key in counts):
        findings.notes[LABELS].append(f"taken as nodule: the masks' one label, {listed}")


def _misfit(chosen: Labels, labels: set[Label]) -> str | None:
    """A choice that would leave some files' nodules out, or take another label in, unseen."""
    has_names, has_values = (any(isinstance(e, kind) for e in chosen) for kind in (str, int))
    if not has_values and not all(label.name for label in labels):
        return "some masks have values without names, so give the nodule's value too"
    if not has_names and any(label.value is None for label in labels):
        return "some labels have names without values, so give the nodule's name too"
    for value in () if has_names else chosen:
        if len({label.kind for label in labels if label.value == value and label.name}) > 1:
            return f"label {value} has several names, so choose by name"
    return None


def _identity(label: Label, seen: Counter[int | str]) -> int | str:
    """A name goes first, since tools number each file's labels anew."""
    if label.kind:
        return label.kind
    value = label.value or 0
    return next((key for key in seen if isinstance(key, int) and same_label(key, value)), value)


def _is(chosen: int | str, label: Label) -> bool:
    is_near = isinstance(chosen, int) and same_label(chosen, label.value or 0)
    return is_near or label.is_among([chosen])


def _order(item: tuple[int | str, int]) -> str:
    return f"{item[0]:>6}"
