"""From a team's manifest to the raw data set, which gets tissue and no name, patient or tag."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from thyroseg.data.raw import RawIndex, Sample, write_raw_index
from thyroseg.ingest.accounts import print_account
from thyroseg.ingest.box_outlines import complete_mask
from thyroseg.ingest.ledger import add_to_ledger
from thyroseg.ingest.manifest import Manifest, read_manifest
from thyroseg.ingest.patients import name_groups
from thyroseg.ingest.rows import Pixels, Scan
from thyroseg.scan_area.wiping import keep_tissue_alone
from thyroseg.settings.fetch import Choices

KINDS = ("images", "masks")


def fetch_folder(raw: Path, root: Path, choices: Choices) -> RawIndex:
    """Audits the folder, stores its usable scans, and enters their splits in the ledger."""

    def write(scan: Scan, pixels: Pixels) -> None:
        if scan.left_out:
            return
        # The frame around the tissue often shows the patient's name.
        tissue = keep_tissue_alone(pixels.frame.grey, [pixels.area])
        mask = complete_mask(pixels).view(np.uint8) * np.uint8(255)
        for kind, picture in zip(KINDS, (tissue, mask), strict=True):
            # Copies share a name, and the first one's file stands.
            with suppress(FileExistsError), open(f"{raw}/{kind}/{scan.id}.png", "xb") as file:
                file.write(cv2.imencode(".png", picture)[1].tobytes())

    for kind in KINDS:
        (raw / kind).mkdir(parents=True, exist_ok=True)
    manifest = read_manifest(root, choices, write)
    manifest.check_trainable()
    print_account(manifest)
    for name in {row.id for row in manifest.rows} - {scan.id for scan in manifest.scans}:
        for kind in KINDS:
            (raw / kind / f"{name}.png").unlink(missing_ok=True)
    add_to_ledger({scan.picture: scan.place for scan in manifest.scans if scan.place})
    credit = "the user's own scans and masks"
    if boxed := sum(bool(scan.boxes) for scan in manifest.scans):
        credit += f", of which {boxed} are model-labelled from their boxes"
    samples, fingerprint = list_samples(manifest), manifest.fingerprint
    del manifest  # Its rows and the index's text need not be in memory together.
    return write_raw_index(raw, "folder", credit, samples, fingerprint)


def list_samples(manifest: Manifest) -> list[Sample]:
    """Gives the usable scans as samples, which name no file and no patient."""
    groups = name_groups(manifest.scans)
    return [
        Sample(
            id=scan.id,
            split=scan.place.split,
            fold=scan.place.fold,
            file=f"{scan.id}.png",
            box=scan.box,
            group=groups.get(scan.id),
            spacing=scan.spacing,
            boxes=scan.boxes,
        )
        for scan in manifest.scans
        if scan.place
    ]
