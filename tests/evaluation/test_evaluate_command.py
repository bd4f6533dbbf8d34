import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from tests.builders import (
    PATIENT,
    audited,
    darker_than,
    dicom,
    dicom_bytes,
    ellipse,
    encoded,
    kept,
    mask_of,
    phantom,
    phantom_pairs,
    scan_of,
    table_of,
    thyroseg,
    write_files,
)
from tests.synthetic import label_files
from tests.synthetic.label_files import Case
from thyroseg.data.folder import fetch_folder
from thyroseg.evaluation.image import ImageScore
from thyroseg.evaluation.intervals import compare_values, estimate
from thyroseg.evaluation.summary import summarise
from thyroseg.scan_area.panes import find_panes
from thyroseg.scan_area.sketch import is_among, make_sketch
from thyroseg.scan_area.wiping import keep_patches_alone, keep_tissue_alone
from thyroseg.scans.reading import read_still
from thyroseg.settings.fetch import Choices

WIPED_SCAN = "0011.jpg"
SEEDS = range(24)
KINDS = ("image", "nodule")


@pytest.fixture
def folder(tmp_path):
    """Twelve patients with two scans each."""
    table = table_of([("file", "patient"), *((f"{seed}.png", f"p{seed // 2}") for seed in SEEDS)])
    return write_files(tmp_path / "scans", phantom_pairs(SEEDS) | {"patients.csv": table})


def evaluated(folder, *arguments):
    return json.loads(thyroseg("evaluate", folder, *arguments, "--json").stdout)


def rows_in(out):
    with (out / "scores.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_models_are_compared_by_patient_as_scipy_compares_them(folder, tmp_path):
    models = [word for n in (30, 45) for word in ("--model", darker_than(n, tmp_path / f"m{n}"))]
    result, out = evaluated(folder, *models, "--out", tmp_path / "out"), tmp_path / "out"
    (first, metrics), (second, _) = result["models"].items()
    assert (metrics["images"], metrics["patients"], result["minus"]) == (24, 12, first)
    rows = sorted(rows_in(out), key=lambda row: (row["model"], int(row["file"][7:-4])))
    dices = np.array([float(row["dice"]) for row in rows]).reshape(2, 12, 2)
    gains = (dices[1] - dices[0]).mean(1)
    oracle = stats.bootstrap((gains,), np.mean, method="percentile", rng=1).confidence_interval
    ours = [result["differences"][second][f"dice{end}"] for end in ("", "_low", "_high")]
    assert ours == pytest.approx([gains.mean(), *oracle], abs=0.1 * gains.std())
    assert (
        f"{second} minus {first}: Dice {gains.mean():+.4f}"
        in thyroseg("evaluate", folder, *models).stdout
    )

    drawn = sorted((row for row in rows[:24] if row["overlay"]), key=lambda row: row["overlay"])
    assert [float(row["dice"]) for row in drawn] == sorted(dices[0].ravel())[:12]
    assert Image.open(out / drawn[0]["overlay"]).mode == "RGB"
    assert "not an empty folder" in thyroseg("evaluate", folder, "--out", out).stderr


def test_a_split_is_the_one_that_training_would_use(folder, tmp_path):
    audit, model = audited(folder, None), darker_than(40, tmp_path / "m")
    for split, place in (("test", "test"), ("val", "fold 0"), ("fold3", "fold 3")):
        expected = {name for name, own in kept(audit).items() if str(own) == place}
        result = thyroseg(
            "evaluate", folder, "--model", model, "--split", split, "--out", tmp_path / split
        )
        if expected:
            assert {row["id"] for row in rows_in(tmp_path / split)} == expected
        else:
            assert f"holds no {split} scan" in result.stderr
    assert (tmp_path / "test").exists()
    assert "choose from test" in thyroseg("evaluate", folder, "--split", "rest").stderr


def test_no_model_is_scored_on_a_patient_that_any_of_them_trained_on(folder, tmp_path):
    resized = np.asarray(Image.fromarray(phantom(5).image).resize((160, 120)))
    seen = darker_than(40, tmp_path / "seen", trained_on=[phantom(0).image, resized])
    models = ("--model", darker_than(45, tmp_path / "other"), "--model", seen)
    result = thyroseg("evaluate", folder, *models, "--out", tmp_path / "out")
    assert "4 of 24 scans, as a model trained on them or on their patient" in result.stderr
    assert {int(row["file"][7:-4]) for row in rows_in(tmp_path / "out")} == set(SEEDS) - {
        0,
        1,
        4,
        5,
    }
    assert evaluated(folder, "--model", seen, "--include-trained")["images"] == 24


def test_the_shipped_model_is_not_scored_on_its_tn3k_scans(tn3k, tmp_path):
    for kind in ("image", "mask"):
        names = (f"trainval-{kind}/{number:04d}.jpg" for number in range(10))
        write_files(tmp_path, {name: (tn3k / name).read_bytes() for name in names})
    assert evaluated(tmp_path, "--model", "fast")["images"] == 2  # Its validation scans.


def test_a_scan_that_release_0_6_wiped_and_trained_on_is_still_known(tn3k, tmp_path):
    """Its overlay now keeps echoes that were wiped then, so its sketch has changed."""
    for kind in ("image", "mask"):
        name = f"trainval-{kind}/{WIPED_SCAN}"
        write_files(tmp_path / "scans", {name: (tn3k / name).read_bytes()})
    write_files(
        tmp_path / "scans", phantom_pairs([0], "trainval-image/{}.png", "trainval-mask/{}.png")
    )
    grey = read_still(tn3k / "trainval-image" / WIPED_SCAN)
    (area,) = find_panes(grey)
    stored = keep_patches_alone(grey, area)
    assert not is_among(make_sketch(keep_tissue_alone(grey, [area])), make_sketch(stored))
    model = darker_than(40, tmp_path / "model", trained_on=[stored])
    assert evaluated(tmp_path / "scans", "--model", model)["images"] == 1


def test_a_long_loop_does_not_narrow_the_interval():
    def scans(overlaps, group=None):
        one = ImageScore.of("", mask_of(0) > 0, mask_of(0) > 0, group=group)
        counts = {"true_px": 100, "predicted_px": 100}
        return [replace(one, **counts, overlap_px=each) for each in overlaps]

    stills, loop = scans([30, 55, 70, 80, 90, 95, 97, 99]), [86, 87] * 20
    widths = [
        metrics["dice_high"] - metrics["dice_low"]
        for metrics in map(summarise, (stills, stills + scans(loop, "a"), stills + scans(loop)))
    ]
    assert widths[1] > 0.7 * widths[0] > 2 * widths[2]
    assert "dice_low" not in summarise(scans(loop, "a"))


def test_the_interval_covers_the_truth_when_patients_differ():
    rng, one = np.random.default_rng(0), ImageScore.of("", mask_of(0) > 0, mask_of(0) > 0)
    scans = [replace(one, group=str(n // 10)) for n in range(300)]
    covered = []
    for _ in range(60):
        values = (rng.normal(0.8, 0.1, (30, 1)) + rng.normal(0, 0.01, (30, 10))).ravel().tolist()
        covered.append([e.low < 0.8 < e.high for e in (estimate(values, scans), estimate(values))])
    by_patient, by_scan = np.mean(covered, 0)
    assert by_patient > 0.85 and by_scan < 0.65


def test_errors_are_in_millimetres_where_a_scan_is_calibrated(tmp_path, monkeypatch):
    dark, truth = (ellipse((256, 256), (128, 128), (40.5, down)) for down in (30.5, 40.5))
    files = {
        "images/a.dcm": dicom_bytes(dicom(scan_of(dark), PixelSpacing=[0.2, 0.1])),
        "images/b.png": scan_of(truth, seed=1),
        **{f"masks/{name}.png": encoded(truth) for name in "ab"},
    }
    metrics = evaluated(
        write_files(tmp_path / "a", files), "--model", darker_than(100, tmp_path / "m", 256)
    )
    assert (metrics["images"], metrics["calibrated"]) == (2, 1)
    assert (metrics["hd95_mm"], metrics["diameter_bias_mm"]) == pytest.approx((2, -4), abs=0.15)


def test_the_pipeline_gets_each_scans_spacing_and_an_opaque_patient(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {f"masks/{seed}.png": mask_of(seed) for seed in SEEDS}
    for seed in SEEDS:
        scan = dicom(
            phantom(seed).image, PatientID=f"{PATIENT}{seed // 3}", PixelSpacing=[0.2, 0.1]
        )
        files[f"images/{seed}.dcm"] = dicom_bytes(scan)
    samples = fetch_folder(
        tmp_path / "raw", write_files(tmp_path / "scans", files), Choices()
    ).samples
    assert {sample.spacing for sample in samples} == {(0.1, 0.2)}
    groups = {sample.group for sample in samples}
    assert len(groups) == 8 and groups <= {sample.id for sample in samples}


def test_a_copy_that_the_audit_leaves_out_is_not_scored(tmp_path):
    files = phantom_pairs(range(4), "train/{}.png", "train/{}_mask.png")
    files |= phantom_pairs(range(4, 7), "test/{}.png", "test/{}_mask.png")
    write_files(tmp_path / "scans", files | {"test/4.png": phantom(5).image})
    model = ("--model", darker_than(40, tmp_path / "m"))
    assert evaluated(tmp_path / "scans", *model, "--split", "test")["images"] == 1
    write_files(tmp_path / "scans", {"test/4.png": phantom(0).image})
    result = thyroseg("evaluate", tmp_path / "scans", *model, "--split", "test")
    assert result.exit_code == 1 and "the same picture as test/4.png" in result.stderr


def test_what_predict_wrote_scores_as_its_model_does(folder, tmp_path):
    loop = [Image.fromarray(phantom(seed).image) for seed in (40, 41, 42)]
    dual = {k: np.hstack([np.pad(getattr(phantom(n), k), 10) for n in (50, 51)]) for k in KINDS}
    (folder / "patients.csv").unlink()
    files = {"images/a.tif": encoded(loop[0], "TIFF", save_all=True, append_images=loop[1:])}
    files |= {"masks/a_frame0002.png": mask_of(41), "masks/a_frame0003.png": mask_of(42)}
    write_files(folder, files | {"images/b.png": dual["image"], "masks/b.png": dual["nodule"]})
    model, out = darker_than(40, tmp_path / "m"), tmp_path / "results"
    thyroseg("predict", folder / "images", "--model", model, "--out", out)
    result = evaluated(folder, "--model", model, "--model", out, "--out", tmp_path / "scores")
    by_model, by_masks = result["models"].values()
    assert by_model == by_masks and by_model["images"] == 28
    assert result["differences"][str(out)]["dice"] == 0


def test_nnunets_masks_are_scored_by_the_nodules_value(tmp_path):
    def levels(seed, shift=0):
        nodule = np.roll(phantom(seed).nodule, shift) & (seed != 2 or not shift)
        return np.select([nodule, phantom(seed).gland], [2, 1]).astype(np.uint8)

    for seed in range(3):
        files = {f"imagesTr/c{seed}_0000.png": phantom(seed).image}
        write_files(tmp_path / "raw", files | {f"labelsTr/c{seed}.png": levels(seed)})
        write_files(tmp_path / "theirs", {f"c{seed}.png": levels(seed, 4)})
    pairs = [(levels(seed) == 2, levels(seed, 4) == 2) for seed in range(3)]
    arguments = (tmp_path / "raw", "--model", tmp_path / "theirs", "--label", "2")
    metrics = evaluated(*arguments)
    expected = np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs])
    assert (metrics["dice"], metrics["missed"]) == (pytest.approx(expected, abs=1e-5), 1)
    assert "Dice 0.000  imagesTr/c2_0000.png" in thyroseg("evaluate", *arguments).stdout
    (tmp_path / "theirs/c1.png").unlink()
    assert "has no mask for imagesTr/c1_0000.png" in thyroseg("evaluate", *arguments).stderr


def test_scores_by_a_column_are_those_of_its_rows(folder, tmp_path):
    makes = [(f"{seed}.png", ("GE", "=Canon", "")[seed // 8]) for seed in SEEDS]
    write_files(folder, {"more.csv": table_of([("Image", "Scanner"), *makes], delimiter=";")})
    model, out = ("--model", darker_than(40, tmp_path / "m")), tmp_path / "out"
    groups = evaluated(folder, *model, "--by", "scanner", "--out", out)["by"]
    assert list(groups) == ["(none)", "=Canon", "GE"] and groups["GE"]["patients"] == 4
    dices = [float(row["dice"]) for row in rows_in(out) if row["by"] == "'=Canon"]
    assert groups["=Canon"]["dice"] == pytest.approx(np.mean(dices), abs=1e-4)
    assert "the tables have" in thyroseg("evaluate", folder, *model, "--by", "make").stderr


@pytest.mark.parametrize("patients", [8, 30])
def test_the_detectable_difference_is_the_one_that_a_t_test_finds_four_times_in_five(patients):
    one = ImageScore.of("", mask_of(0) > 0, mask_of(0) > 0)
    scans = [replace(one, group=str(n // 3)) for n in range(3 * patients)]
    differences = np.random.default_rng(0).normal(0, 0.1, (patients, 3))
    detectable = compare_values(differences.ravel().tolist(), scans).detectable
    shift = detectable / stats.sem(differences.mean(1))
    power = stats.nct.sf(stats.t.ppf(0.975, patients - 1), patients - 1, shift)
    assert power == pytest.approx(0.8, abs=0.01)


def test_a_second_readers_folder_may_hold_the_scans_too(tmp_path):
    cases = [Case(f"s{seed}", phantom(seed).image, phantom(seed).nodule) for seed in range(3)]
    label_files.png(tmp_path / "first", cases)
    label_files.labelme(tmp_path / "second", cases, as_masks=True)
    assert evaluated(tmp_path / "first", "--model", tmp_path / "second")["dice"] == 1
