"""What `thyroseg audit --out` writes: the manifest's tables, and pages of its scans' pictures."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from thyroseg.common.atomic import atomic_file
from thyroseg.common.errors import UserError, printable
from thyroseg.ingest.accounts import account_for_files, count_everything
from thyroseg.ingest.box_outlines import complete_mask
from thyroseg.ingest.manifest import Manifest
from thyroseg.ingest.rows import Pixels, Scan
from thyroseg.reports import overlays

SCAN_COLUMNS = (
    *("file", "frame", "pane", "id", "label_file", "label", "area_px"),
    *("patient", "split", "left_out"),
)
FILE_COLUMNS = ("file", "left_out", "annotations_used", "annotations_left_out", "their_causes")
WIDTH, SCANS_A_PAGE = 320, 500
OWN_FILE = re.compile(r"(manifest|files)\.csv|(index|page\d+)\.html|pictures/[0-9a-f]{16}\.jpg")
STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; margin: 1.5rem; color: #1b1f24 }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)) }
figure { margin: 0; overflow-wrap: anywhere }
img { aspect-ratio: 4/3; background: #000; object-fit: contain; width: 100% }
h3 { border-top: 1px solid #ccc; grid-column: 1/-1; margin: 0; padding-top: .5rem }
li { overflow-wrap: anywhere }
nav a { margin-right: .5rem }
.out { color: #b3261e }
.key { background: #000; border-radius: 3px; padding: 0 .3rem }
"""
KEY = (
    '<p><span class="key" style="color: #00e5ff">Blue</span> is your label. '
    '<span class="key" style="color: #ffb000">Amber</span> is the model\'s outline in your box. '
    "This page shows and names scans, so share it only as you would share them.</p>"
)


class AuditFolder:
    """A new folder, or that of an earlier audit, of which only the audit's files are replaced."""

    def __init__(self, out: Path, scans: Path) -> None:
        if not scans.is_dir():  # A slip of the pen must not cost the last audit.
            raise UserError(f"{scans} is not a folder")
        self.out, marker = out, out / ".gitignore"
        is_an_audit = marker.is_file() and (out / "pictures").is_dir()
        if not (is_an_audit and marker.read_bytes() == overlays.IGNORE_ALL.encode()):
            overlays.require_unused(out, scans)
        for file in (*out.glob("*"), *out.glob("pictures/*")):
            if OWN_FILE.fullmatch(file.relative_to(out).as_posix()):
                file.unlink()
        overlays.make_private_folder(out)
        (out / "pictures").mkdir(exist_ok=True)

    def draw(self, scan: Scan, pixels: Pixels) -> None:
        """Writes a scan's picture, while the manifest is being read."""
        models = complete_mask(pixels) if pixels.boxes else None
        with atomic_file(self.out / f"pictures/{scan.id}.jpg") as partial:  # Copies share a name.
            overlays.write_jpeg(partial, overlays.draw_overlay(pixels, models, WIDTH))

    def write(self, manifest: Manifest) -> Path:
        """Writes the tables and the pages, and gives the first page."""
        overlays.write_csv(self.out / "manifest.csv", SCAN_COLUMNS, map(_make_row, manifest.rows))
        overlays.write_csv(self.out / "files.csv", FILE_COLUMNS, _list_file_rows(manifest))
        shown = sorted((row for row in manifest.rows if row.id), key=lambda row: row.patient)
        starts = range(0, max(len(shown), 1), SCANS_A_PAGE)
        pages = ["index.html", *(f"page{number}.html" for number in range(2, len(starts) + 1))]
        links = " ".join(f'<a href="{page}">{n}</a>' for n, page in enumerate(pages, start=1))
        navigation = f"<nav>Pages: {links}</nav>" if len(pages) > 1 else ""
        for page, start in zip(pages, starts, strict=True):
            (self.out / page).write_text(
                '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
                '<meta name="viewport" content="width=device-width, initial-scale=1">'
                f"<title>thyroseg audit</title><style>{STYLE}</style>"
                f"<h1>Audit of {_escape(str(manifest.root))}</h1>"
                f"{'' if start else _summarise(manifest)}<h2>The scans, by patient</h2>{KEY}"
                f"{navigation}<main>{''.join(_show(shown[start : start + SCANS_A_PAGE]))}</main>"
                f"{navigation}</html>\n",
                encoding="utf-8",
            )
        return self.out / pages[0]


def _name_label(scan: Scan) -> str:
    if scan.boxes:
        return "model-labelled"
    return "outline" if scan.area else "" if scan.left_out else "no nodule"


def _make_row(scan: Scan) -> dict[str, object]:
    cells = (
        *(scan.pair.image, scan.frame, scan.pane, scan.id, scan.label_file, _name_label(scan)),
        *(
            scan.area if scan.id else None,
            scan.patient or None,
            str(scan.place or ""),
            scan.left_out,
        ),
    )
    return dict(zip(SCAN_COLUMNS, cells, strict=True))


def _list_file_rows(manifest: Manifest) -> Iterator[dict[str, object]]:
    for file, left_out, used, unused in account_for_files(manifest):
        causes = "; ".join(f"{count}: {cause}" for cause, count in unused.items())
        yield dict(zip(FILE_COLUMNS, (file, left_out, used, unused.total(), causes), strict=True))


def _summarise(manifest: Manifest) -> str:
    findings = manifest.findings
    sections = {
        "Counts": count_everything(manifest),
        **{f"Problem: {kind}": lines for kind, lines in findings.problems.items()},
        **findings.notes,
    }
    tables = (
        '<p><a href="manifest.csv">manifest.csv</a> has a row for each scan, and '
        '<a href="files.csv">files.csv</a> one for each file.</p>'
    )
    return tables + "".join(
        f"<h2>{title}</h2><ul>{''.join(f'<li>{_escape(line)}</li>' for line in lines)}</ul>"
        for title, lines in sections.items()
    )


def _show(scans: list[Scan]) -> Iterator[str]:
    patient = None
    for scan in scans:
        if scan.patient != patient:
            patient = scan.patient
            yield f"<h3>Patient {patient}</h3>"
        facts = f"{scan.place}, {_name_label(scan)}" + (f", {scan.area:,} px" if scan.area else "")
        if scan.left_out:
            facts = f'<span class="out">Left out: {_escape(scan.left_out)}</span>'
        yield (
            f'<figure><img loading="lazy" alt="" src="pictures/{scan.id}.jpg">'
            f"<figcaption><b>{_escape(scan.name)}</b><br>{facts}</figcaption></figure>"
        )


def _escape(text: str) -> str:
    return html.escape(printable(text))
