"""One patient's scans share a split, and a scan keeps its split."""

import shutil
from collections import Counter

import numpy as np
import pytest

from tests.builders import (
    FIXTURES,
    dicom,
    dicom_bytes,
    kept,
    mask_of,
    phantom,
    phantom_pairs,
    places,
    problems,
    table_of,
)
from thyroseg.common.errors import UserError
from thyroseg.common.paths import SPLITS

SEEDS = range(36)
NAMES = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "oak", "pine"]


def assert_patients_are_whole(audit):
    """A file has its seed after a `#`, and four seeds in a row are one patient's."""
    found = {}
    for name, place in places(audit).items():
        found.setdefault(int(name.partition("#")[2].partition(".")[0]) // 4, set()).add(place)
    assert {len(each) for each in found.values()} == {1} and len(set.union(*found.values())) > 2


def in_dicom(patient, folder=lambda seed: ""):
    files = {}
    for seed in SEEDS:
        scan = dicom(phantom(seed).image, PatientID=patient(seed))
        files[f"{folder(seed)}#{seed}.dcm"] = dicom_bytes(scan)
        files[f"{folder(seed)}#{seed}_mask.png"] = mask_of(seed)
    return files


def in_folders(pattern):
    files = {}
    for seed in SEEDS:
        values = {"n": seed // 4, "name": NAMES[seed // 4], "side": seed % 2, "seed": seed}
        values["month"] = seed // 2 % 7 + 1
        values["kind"] = ("benign", "malignant")[seed % 2]
        for role, pixels in (("images", phantom(seed).image), ("masks", mask_of(seed))):
            files[f"{pattern.format(role=role, **values)}/#{seed}.png"] = pixels
    return files


def test_dicoms_patient_id_keeps_a_patient_whole_and_is_never_shown(audit):
    result = audit(in_dicom(lambda seed: f"Secret{seed // 4}"))
    assert_patients_are_whole(result)
    assert "secret" not in repr((result.scans, vars(result.findings))).lower()


@pytest.mark.parametrize(
    "pattern",
    [
        "P{n}/{role}",
        "{role}/{name}",
        "export/10{n}7/visit {side}/{role}",
        "{kind}/{name}/{role}",
        "{name}/2024-0{side}-15/{role}",
        "2024-01-1{side}/P{n}/{role}",
        "{role}/Mary Ann {name}",
        "{role}/ward {side}/patient_{n}/series {seed}",
    ],
)
def test_a_folder_for_each_patient_keeps_them_whole(audit, pattern):
    assert_patients_are_whole(audit(in_folders(pattern)))


@pytest.mark.parametrize("pattern", ["{role}/{kind}", "site {side}/{role}", "batch{n}/{role}"])
def test_a_class_or_a_batch_is_no_patient(audit, pattern):
    assert kept(audit(in_folders(pattern))) == kept(audit(in_folders("{role}")))


@pytest.mark.parametrize(
    "files",
    [
        in_dicom(lambda seed: str(seed // 4 + 100) if seed % 2 else ""),
        in_dicom(lambda _: "", lambda seed: f"P{seed // 4}/"),
    ],
    ids=["DICOM", "folders"],
)
def test_visits_in_a_table_are_joined_by_other_clues(audit, files):
    visits = table_of([("file", "case"), *((f"#{seed}.dcm", seed // 2) for seed in SEEDS)])
    assert_patients_are_whole(audit(files | {"patients.csv": visits}))


def test_an_anonymisers_one_id_is_nobodys(audit):
    assert kept(audit(in_dicom(lambda _: "Anonymous"))) == kept(audit(in_dicom(lambda _: "")))
    assert_patients_are_whole(audit(in_dicom(lambda _: "12345", lambda seed: f"P{seed // 4}/")))
    assert "too few scans or patients" in problems(audit(in_dicom(lambda _: "12345")))


def test_near_copies_that_come_later_push_no_scan_out(fetch):
    copies = {f"images/copy{seed}.png": phantom(seed).image | 1 for seed in range(20)}
    copies |= {f"masks/copy{seed}.png": mask_of(seed) for seed in range(20)}
    before = fetch(phantom_pairs(range(20)))
    after = fetch(phantom_pairs(range(20)) | copies)
    assert before.items() <= after.items()
    assert all(after[f"images/copy{n}.png"] == before[f"images/{n}.png"] for n in range(20))


def test_a_split_folder_that_comes_later_moves_no_scan(fetch):
    files = phantom_pairs(range(20), "train/images/{}.png", "train/masks/{}.png")
    files |= phantom_pairs([20], "test/images/{}.png", "test/masks/{}.png")
    before = fetch(files)
    after = fetch(files | phantom_pairs([21], "val/images/{}.png", "val/masks/{}.png"))
    assert before.items() <= after.items()


def test_a_table_that_comes_later_moves_no_scan_and_new_scans_join_their_patient(fetch):
    before = fetch(phantom_pairs(range(15)))
    table = table_of([("file", "patient"), *((seed, seed % 15) for seed in range(30))])
    after = fetch(phantom_pairs(range(30)) | {"patients.csv": table})
    expected = [before[f"images/{seed % 15}.png"] for seed in range(30)]
    assert [after[f"images/{seed}.png"] for seed in range(30)] == expected


@pytest.mark.parametrize("seed", range(6))
def test_one_picture_under_two_patients_is_settled_once(fetch, seed):
    rng = np.random.default_rng(seed)
    files = phantom_pairs(range(20)) | phantom_pairs(range(8), "images/c{}.png", "masks/c{}.png")
    names = [*range(20), *(f"c{number}" for number in range(8))]
    table = table_of([("file", "patient"), *((name, rng.integers(14)) for name in names)])
    assert fetch(files | {"patients.csv": table}) == fetch(files | {"patients.csv": table})


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("patient", lambda seed: seed // 4, "one patient's scans have been in"),
        ("split", lambda seed: "test" if seed < 9 else "", "cannot move to test"),
    ],
)
def test_new_knowledge_that_makes_a_leak_stops_the_run(fetch, capsys, column, value, cause):
    before, ledger = fetch(phantom_pairs(range(20))), SPLITS.read_text()
    table = table_of([("file", column), *((seed, value(seed)) for seed in range(20))])
    with pytest.raises(UserError, match="cannot be used"):
        fetch(phantom_pairs(range(20)) | {"patients.csv": table})
    assert cause in capsys.readouterr().out and SPLITS.read_text() == ledger
    SPLITS.unlink()
    assert fetch(phantom_pairs(range(20)) | {"patients.csv": table}) != before


def test_a_damaged_list_of_splits_is_named(fetch):
    SPLITS.write_text("scan,split\n<<<<<<< HEAD\n")
    with pytest.raises(UserError, match="line 2"):
        fetch(phantom_pairs(range(12)))


@pytest.mark.parametrize(
    ("pattern", "level"),
    [
        ("2024-0{month}-15/{name}/{role}", 2),
        ("{role}/ward {side}/{name}", 2),
        ("{name}/{role}/probe {side}", 1),
        ("{role}/{side}/{name}", 2),
    ],
)
def test_where_the_patients_level_is_not_clear_the_user_is_asked(audit, pattern, level):
    asked = problems(audit(in_folders(pattern)))
    assert f"level {level} has 9, such as ash, birch" in asked and "--patient-folder N" in asked
    assert_patients_are_whole(result := audit(in_folders(pattern), patient_folder=level))
    assert len({scan.patient for scan in result.scans}) == 9


@pytest.mark.parametrize("pattern", ["2024-0{month}-15/{role}", "ward {side}/{role}"])
def test_dates_or_a_few_folders_are_no_patients_until_the_user_says(audit, pattern):
    assert "not clear which folders" in problems(audit(in_folders(pattern)))
    assert kept(audit(in_folders(pattern), patient_folder="none")) == kept(
        audit(in_folders("{role}"))
    )
    assert "no scan lies in a folder of level 3" in problems(
        audit(in_folders(pattern), patient_folder=3)
    )


def test_nothing_is_asked_where_dicom_names_every_patient(audit):
    assert_patients_are_whole(audit(in_dicom(lambda n: str(n // 4), lambda n: f"ward {n % 2}/")))


@pytest.mark.parametrize("name", ["Mary Ann Lee", "Ann", "TS", "TR", "Target Smith", "Scan Long"])
def test_a_word_in_a_patients_name_gives_it_no_role(audit, name):
    def lay_out(first):
        names = [first, *NAMES[1:]]
        return {
            f"{names[seed // 4]}/{seed}{suffix}.png": pixels
            for seed in SEEDS
            for suffix, pixels in (("", phantom(seed).image), ("_mask", mask_of(seed)))
        }

    result = audit(lay_out(name))
    assert not problems(result) and kept(result) == kept(audit(lay_out("ash")))


@pytest.mark.parametrize("seed", range(4))
def test_a_first_draw_is_balanced_by_patient(audit, seed):
    owners = np.random.default_rng(seed).permutation([*range(30), *np.arange(30) % 11])
    table = table_of([("file", "patient"), *enumerate(owners)])
    scans = audit(phantom_pairs(range(60)) | {"patients.csv": table}).scans
    people = Counter(str(place) for _, place in {(scan.patient, scan.place) for scan in scans})
    assert people.pop("test") == 6 and sorted(people.values()) == [4, 5, 5, 5, 5]
    assert all(7 <= count <= 14 for count in Counter(scan.place for scan in scans).values())


def test_a_project_of_release_0_6_keeps_its_splits(fetch):
    """Its list was drawn by hashes, and has a picture that two patients share in one split only."""
    shutil.copy(FIXTURES / "splits_v1.csv", SPLITS)
    files = phantom_pairs(range(20)) | phantom_pairs(range(4), "images/c{}.png", "masks/c{}.png")
    owners = [*((n, n // 2) for n in range(20)), *((f"c{n}", 9 - n) for n in range(4))]
    table, before = table_of([("file", "patient"), *owners]), SPLITS.read_text()
    found = fetch(files | {"patients.csv": table})
    assert SPLITS.read_text() == before
    assert Counter(found.values()) == Counter(
        line.split(",")[1] for line in before.splitlines()[1:]
    )
