import csv

import numpy as np
import pytest

from tests.builders import phantom_pairs, places, problems, table_of

SEEDS = range(12)
ROWS = [(f"{seed:03d}.png", f"{seed // 2:04d}") for seed in SEEDS]
PLAIN = table_of([("file", "patient"), *ROWS])
NUMBERED = phantom_pairs(SEEDS, "images/{:03d}.png", "masks/{:03d}.png")


def test_patients_stay_whole_and_new_scans_move_no_old_one(fetch):
    rng, before = np.random.default_rng(0), {}
    patients = {seed: f"p{rng.integers(25)}" for seed in range(60)}
    for count in (20, 35, 60):
        table = table_of([("file", "patient"), *list(patients.items())[:count]])
        found = fetch(phantom_pairs(range(count)) | {"patients.csv": table})
        assert before.items() <= found.items()
        used = {(patients[seed], found[f"images/{seed}.png"]) for seed in range(count)}
        assert len(used) == len({patient for patient, _ in used})
        before = found
    assert len(set(before.values())) > 4 and "test" in before.values()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Patients.CSV", "\ufeff" + PLAIN.replace(",", ";")),
        ("list.csv", "sep=;\r\nThyroid, 2024;\r\n;\r\n" + PLAIN.replace(",", " ; ") + ";\r\n\r\n"),
        ("patients.csv", "Scan,export of 2024\r\n" + PLAIN),
        ("patients.tsv", PLAIN.upper().replace(",", "\t").replace("\r\n", "\r")),
        (
            "patients.csv",
            table_of(
                [
                    ("Patient ID", "Note", "File name"),
                    *((int(p), "a, b", int(f[:3])) for f, p in ROWS),
                ]
            ),
        ),
        (
            "patients.csv",
            table_of(
                [("path", "subject"), *((f"images\\{f}", p) for f, p in ROWS)],
                quoting=csv.QUOTE_ALL,
            ),
        ),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(audit, name, text):
    expected = places(audit(NUMBERED | {"patients.csv": PLAIN}))
    assert places(audit(NUMBERED | {name: text})) == expected != places(audit(NUMBERED))


def with_column(name, usual, last):
    return table_of(
        [("file", "patient", name), *((*row, usual if row < ROWS[-2] else last) for row in ROWS)]
    )


@pytest.mark.parametrize(
    "column",
    [
        *("MRN", "case_id", "Patient Name", "PatientID", "pid", "Pt #", "participant", "Study ID"),
        *("Medical record number", "anon_patient_id", "Patienten-ID", "patient_id,patient_name"),
    ],
)
@pytest.mark.parametrize("name", ["patients.csv", "meta/list.csv"])
def test_any_usual_column_names_the_patient(audit, column, name):
    expected = places(audit(NUMBERED | {"patients.csv": PLAIN}))
    assert places(audit(NUMBERED | {name: PLAIN.replace("patient", column)})) == expected


@pytest.mark.parametrize("column", ["partition", "Data split", "cohort", ""])
def test_any_column_of_splits_is_used(audit, column):
    found = places(audit(NUMBERED | {"patients.csv": with_column(column, "train", "Test")}))
    assert [name for name in sorted(found) if found[name] == "test"] == sorted(found)[-2:]


@pytest.mark.parametrize("form", ["{}.0", "{:,}", "000{}"])
def test_a_number_in_any_dress_is_the_same_patient(audit, form):
    def found(forms):
        rows = [(f, forms[n % 2].format(1040 + int(p))) for n, (f, p) in enumerate(ROWS)]
        return places(audit(NUMBERED | {"patients.csv": table_of([("file", "patient"), *rows])}))

    assert found(["{}", form]) == found(["{}", "{}"])


def test_a_table_of_other_things_is_left_alone(audit):
    grades = table_of(
        [("file", "TI-RADS", "kind"), *((f, p, n % 2) for n, (f, p) in enumerate(ROWS))]
    )
    files = {"grades.csv": grades, "ages.csv": "patient,age\n1,40\n2,40\n"}
    assert places(audit(NUMBERED | files)) == places(audit(NUMBERED))


WITH_SPLIT = PLAIN.replace("patient", "patient,split")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"patients.csv": PLAIN.encode("utf-16")}, "not UTF-8"),
        ({"patients.xlsx": "PK"}, "save it as CSV UTF-8"),
        ({"patients.csv": table_of(ROWS)}, "no header line"),
        ({"a.csv": PLAIN, "b.csv": PLAIN}, "both list scans"),
        ({"patients.csv": PLAIN.replace("patient", "patient,subject")}, "could be the patient"),
        ({"patients.csv": PLAIN.replace("003.png,0001\r\n", "")}, "003.png is not in patients.csv"),
        ({"patients.csv": PLAIN.replace(",0001", ",", 1)}, "line 4: the patient is empty"),
        ({"patients.csv": PLAIN.replace(",0001", ",#N/A")}, "the patient is #n/a"),
        ({"patients.csv": PLAIN.replace(",0001", ",#DIV/0!")}, "the patient is #div/0!"),
        ({"patients.csv": PLAIN.replace(",0001", ",#NV")}, "the patient is #nv"),
        ({"patients.csv": PLAIN.replace(",0001", ",1.23E+11")}, "a spreadsheet rounded"),
        ({"patients.csv": PLAIN.replace(",0001", ",Doe, J")}, "more cells than the header"),
        (
            {"patients.csv": PLAIN.replace("patient", "owner")},
            "the column owner could be the patient",
        ),
        (
            {"list.csv": PLAIN.replace("patient", "who,split")},
            "the column who could be the patient",
        ),
        ({"list.csv": PLAIN.replace("file", "fichier")}, "list.csv has no header line"),
        ({"list.csv": table_of(ROWS)}, "list.csv has no header line"),
        ({"patients.csv": with_column("is_test", "0", "1")}, "the split is 0"),
        ({"patients.csv": with_column("fold", "0", "1")}, "the split is 0"),
        ({"patients.csv": PLAIN + "003.png,9"}, "an earlier line says otherwise"),
        ({"patients.csv": WITH_SPLIT.replace(",0001", ",0001,later")}, "the split is later"),
        (
            {
                "patients.csv": WITH_SPLIT.replace("2.png,0001", "2.png,1,test").replace(
                    ",0001", ",1,Train"
                )
            },
            "one patient is in",
        ),
        (
            {"patients.csv": PLAIN} | phantom_pairs([20], "b/images/003.png", "b/masks/003.png"),
            "give its folder too",
        ),
    ],
)
def test_a_table_that_could_mislead_is_refused(audit, files, cause):
    assert cause in problems(audit(NUMBERED | files))


def test_a_split_in_the_table_takes_the_whole_patient_and_skip_leaves_a_scan_unread(audit):
    table = WITH_SPLIT.replace("0.png,0000", "0.png,0,VAL").replace("4.png,0002", "4.png,,skip")
    found = places(audit(NUMBERED | {"patients.csv": table, "images/004.png": b"damaged"}))
    assert found["images/000.png"] == found["images/001.png"] == "fold 0" and len(found) == 11
