"""Nothing is guessed or dropped in silence: it is used, or is listed with its cause."""

import csv
import json
import subprocess
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from tests.builders import (
    audited,
    encoded,
    left_out,
    mask_of,
    phantom,
    phantom_pairs,
    problems,
    thyroseg,
    write_files,
)
from tests.synthetic.label_files import polygons_of
from thyroseg.ingest.accounts import account_for_files
from thyroseg.ingest.findings import PROBLEM

EMPTY = np.zeros_like(mask_of(0))


def stack(pages):
    first, *rest = map(Image.fromarray, pages)
    return encoded(first, "TIFF", save_all=True, append_images=rest)


def dual(kind, seeds, blank=()):
    parts = [getattr(phantom(seed), kind) * (seed not in blank) for seed in seeds]
    return np.hstack([np.pad(part, 10) for part in parts])


def polygon(seed):
    return polygons_of(phantom(seed).nodule)[0]


class Archive:
    """A messy folder, with its own count of the frames, panes and annotations that it was given."""

    def __init__(self):
        self.files, self.scans, self.annotations = {}, Counter(), Counter()
        self.coco = {"images": [], "annotations": []}
        self.coco["categories"] = [{"id": 1, "name": "nodule"}, {"id": 2, "name": "gland"}]
        self.table = ["file,split"]

    def still(self, n, pixels=None):
        self.files[f"{n}.png"] = phantom(n).image if pixels is None else pixels
        self.scans[f"{n}.png"] = 1

    def masked(self, n, mask=None):
        self.still(n)
        self.files[f"{n}_mask.png"] = mask_of(n) if mask is None else mask
        self.annotations[f"{n}_mask.png"] = int(self.files[f"{n}_mask.png"].any())

    def healthy(self, n):
        self.masked(n, EMPTY)

    def copy(self, n):
        self.masked(n, mask_of(99))
        self.still(n, phantom(99).image)

    def rival(self, n):
        self.masked(n)
        self.still(n, phantom(99).image)

    def half_labelled_dual_view(self, n):
        self.masked(n, dual("nodule", (n, n + 100), [n]))
        self.still(n, dual("image", (n, n + 100)))
        self.scans[f"{n}.png"] = 2

    def clip(self, n):
        self.files[f"{n}.tif"] = stack(phantom(n + 100 * k).image for k in range(3))
        self.files[f"{n}_mask.tif"] = stack([EMPTY, mask_of(n + 100), EMPTY])
        self.scans[f"{n}.tif"], self.annotations[f"{n}_mask.tif"] = 3, 1

    def listed(self, n, categories=(1, 2)):
        self.still(n)
        self.coco["images"].append({"id": n, "file_name": f"{n}.png"})
        self.annotate(n, categories)

    def annotate(self, n, categories=(1,)):
        outline = [polygon(n).ravel().tolist()]
        self.coco["annotations"] += [
            {"image_id": n, "category_id": each, "segmentation": outline} for each in categories
        ]
        self.annotations["coco.json"] += len(categories)

    def unopened(self, n):
        self.listed(n, ())

    def skipped(self, n):
        self.listed(n)
        self.table.append(f"{n}.png,skip")

    def converted(self, n):
        self.listed(n)
        self.masked(n)

    def drawn(self, n):
        self.still(n)
        shapes = [
            {"label": "nodule", "points": polygon(n).tolist()},
            {"label": "nodule", "shape_type": "rectangle", "points": [[2, 2], [3, 3]]},
            {"label": "note", "shape_type": "point", "points": [[9, 9]]},
        ]
        self.files[f"{n}.json"], self.annotations[f"{n}.json"] = json.dumps({"shapes": shapes}), 3

    def document(self, n):
        self.files[f"{n}.pdf"] = self.files[f"{n}.inf"] = "text"

    def damaged(self, n):
        self.listed(n)
        self.still(n, encoded(phantom(n).image)[:200])

    def lone_mask(self, n):
        self.files[f"{n}_mask.png"] = mask_of(n)

    def write(self, root):
        self.files["coco.json"] = json.dumps(self.coco)
        if len(self.table) > 1:
            self.files["patients.csv"] = "\n".join(self.table)
        return write_files(root, self.files)


MAKERS = [
    *("still", "masked", "healthy", "copy", "rival", "half_labelled_dual_view", "clip", "listed"),
    *("annotate", "unopened", "skipped", "converted", "drawn", "document", "damaged", "lone_mask"),
]


@pytest.mark.parametrize("seed", range(9))
def test_the_counts_add_up(tmp_path, seed):
    archive, rng = Archive(), np.random.default_rng(seed)
    for number, maker in enumerate(["listed", "masked", *rng.choice(MAKERS, 14)]):
        getattr(archive, maker)(number)
    unlabelled = ("auto", "skip", "healthy")[seed % 3]
    audit = audited(archive.write(tmp_path), ("nodule", 255), unlabelled=unlabelled)

    assert Counter(row.pair.image for row in audit.rows) == archive.scans
    assert all(bool(row.place) != bool(row.left_out) for row in audit.rows)
    accounts = list(account_for_files(audit))
    assert [each.file for each in accounts] == sorted(archive.files)
    used = {file for scan in audit.scans for file in (scan.pair.image, scan.label_file)}
    for file, cause, annotations, unused in accounts:
        assert (file in used or file == "patients.csv") != bool(cause), file
        assert annotations + unused.total() == archive.annotations[file], file
        assert not cause.startswith(PROBLEM) or audit.findings.problems


@pytest.mark.parametrize(
    ("maker", "unmarked"),
    [
        ("unopened", ["0.png"]),
        ("half_labelled_dual_view", ["0.png (pane 1)"]),
        ("clip", ["0.tif (frame 1)", "0.tif (frame 3)"]),
    ],
)
def test_what_nobody_marked_is_healthy_only_once_the_user_says_so(tmp_path, maker, unmarked):
    archive = Archive()
    for number, each in enumerate([maker, "listed", "masked", "healthy"]):
        getattr(archive, each)(number)
    root, labels = archive.write(tmp_path), ("nodule", 255)
    causes = left_out(audited(root, labels))
    assert list(causes) == unmarked and "--unlabelled healthy" in causes[unmarked[0]]
    told = audited(root, labels, unlabelled="healthy")
    assert not left_out(told)
    assert sorted(scan.name for scan in told.scans if not scan.area) == [*unmarked, "3.png"]


def test_a_scan_without_a_mask_stops_the_run_until_the_user_says_what_it_is(audit):
    files = phantom_pairs(range(4)) | {"images/a.png": phantom(9).image}
    assert problems(audit(files)) == "images/a.png has no mask"
    assert left_out(audit(files, unlabelled="skip")) == {"images/a.png": "it has no mask"}
    assert len(audit(files, unlabelled="healthy").scans) == 5


def test_copies_are_one_patient_and_each_is_listed(audit):
    files = phantom_pairs(range(6)) | phantom_pairs([0, 1], "images/c{}.png", "masks/c{}.png")
    result = audit(files | {"masks/c1.png": mask_of(7)})
    assert left_out(result) == {
        "images/1.png": "it is the same picture as images/c1.png, which has another label",
        "images/c0.png": "it is a copy of images/0.png",
        "images/c1.png": "it is the same picture as images/1.png, which has another label",
    }
    patients = {row.name[7:-4]: row.patient for row in result.rows}
    assert (patients["c0"], patients["c1"]) == (patients["0"], patients["1"])
    assert sorted(set(patients.values())) == [1, 2, 3, 4, 5, 6]


def test_a_nodule_that_two_panes_share_teaches_neither(audit):
    mask = np.zeros((116, 296), bool)
    mask[40:70, 110:190] = True
    files = {"images/a.png": dual("image", (20, 21)), "masks/a.png": mask}
    causes = left_out(audit(phantom_pairs(range(4)) | files))
    assert len(causes) == 2 and all("outside the pane" in cause for cause in causes.values())


def test_the_audits_folder_has_the_tables_and_a_page_and_stays_out_of_git(tmp_path):
    files = phantom_pairs(range(4), "{}.png", "{}_mask.png") | {"notes.md": "x"}
    files |= phantom_pairs([5], "=<b>&.png", "=<b>&_mask.png") | {"b.png": phantom(6).image}
    scans, out = write_files(tmp_path / "scans", files), tmp_path / "project/audit"
    subprocess.run(["git", "init", "--quiet", out.parent], check=True)
    assert thyroseg("audit", scans, "--out", out).exit_code == 1
    (out / "mine.txt").write_text("kept")
    (scans / "0.png").unlink(), (scans / "0_mask.png").unlink()
    result = thyroseg("audit", scans, "--out", out, "--unlabelled", "skip")
    assert result.exit_code == 0 and "files: 10 = 8 used + 2 left out" in result.stdout

    with (out / "manifest.csv").open(encoding="utf-8-sig") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    assert list(rows) == ["1.png", "2.png", "3.png", "./=<b>&.png", "b.png"]
    assert int(rows["1.png"]["area_px"]) == phantom(1).nodule.sum()
    assert (rows["1.png"]["label_file"], rows["1.png"]["label"]) == ("1_mask.png", "outline")
    assert (rows["b.png"]["split"], rows["b.png"]["left_out"]) == ("", "it has no mask")
    page = (out / "index.html").read_text()
    assert "=&lt;b&gt;&amp;.png" in page and page.count("<img") == 4
    assert len(list((out / "pictures").iterdir())) == 4 and (out / "mine.txt").exists()
    assert not subprocess.check_output(["git", "status", "--short"], cwd=out.parent)
    assert "lies in the folder of scans" in thyroseg("audit", scans, "--out", scans / "a").stderr
    assert "not an empty folder" in thyroseg("audit", scans, "--out", out.parent).stderr


def test_clips_that_share_only_an_unmarked_frame_are_one_patient(audit):
    files = phantom_pairs(range(4))
    for seed in (10, 11):
        files[f"images/{seed}.tif"] = stack([phantom(seed).image, phantom(12).image])
        files[f"masks/{seed}.tif"] = stack([mask_of(seed), EMPTY])
    assert len({(e.patient, e.place) for e in audit(files).scans if e.frame}) == 1
