import csv
import io
import json
import re
import shlex
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import timm
import yaml
from dvc.utils.hydra import apply_overrides
from scipy import stats

from tests.builders import (
    FIXTURES,
    ROOT,
    darker_than,
    mask_of,
    params_with,
    phantom,
    phantom_pairs,
    settings_with,
    thyroseg,
    write_files,
)
from thyroseg import load_model, predict
from thyroseg.data.folder import fetch_folder
from thyroseg.data.phantom import generate_phantoms
from thyroseg.evaluation.intervals import Estimate
from thyroseg.evaluation.record import RunRecord, SplitScores
from thyroseg.evaluation.summary import summarise
from thyroseg.reports import progression
from thyroseg.reports.table import Table
from thyroseg.settings.changes import DEFAULT_PARAMS
from thyroseg.settings.fetch import Choices
from thyroseg.settings.params import read_params
from thyroseg.settings.resolve import resolve
from thyroseg.studies.definition import BUILT_IN, read_study
from thyroseg.studies.milestone_tables import feature_shapes
from thyroseg.studies.overrides import as_options
from thyroseg.studies.results import read_published_milestones, results_of
from thyroseg.studies.runs import _fingerprint, runs_by_row

TABLE_2 = read_published_milestones()


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("params.yaml", "recipes.yaml", "dvc.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TN3K_PATH", str(tmp_path))
    return tmp_path


def runs_of(name, budget):
    return runs_by_row(read_study(name), budget, read_params(Path("params.yaml")))


def record(run, overlaps, fingerprint="same"):
    """Each scan's masks have 100 pixels each, so its Dice is its overlap in per cent."""
    stock = RunRecord.read(FIXTURES / "run_v1.json")
    counts = {"true_px": 100, "predicted_px": 100}
    images = tuple(
        replace(stock.scores["val"].images[0], **counts, overlap_px=int(overlap), id=str(n))
        for n, overlap in enumerate(overlaps)
    )
    scores = {"test": SplitScores(metrics=summarise(images, 0.9), images=images)}
    changes = {
        "scores": scores,
        "milestones": dict.fromkeys(run.settings.train.recipe.milestones, scores),
        "data": stock.data.model_copy(update={"fingerprint": fingerprint}),
    }
    run.record_file.parent.mkdir(parents=True, exist_ok=True)
    stock.model_copy(update=changes).write(run.record_file)


def rows_of(name, budget):
    named = () if budget == "own" else ("--budget", budget)
    assert thyroseg("study", name, *named, "--no-run").exit_code == 0
    with open(f"metrics/tables/{budget}/{name}.csv") as file:
        return {row["label"]: row for row in csv.DictReader(file)}


def test_paper_bs_table_2_gives_its_tables_3_to_5():
    """The paper prints +15.38% for IoU; the rest is the same arithmetic, done by hand."""
    gains = progression.gain_since_first(TABLE_2).iloc[-1].round(2).to_dict()
    assert gains == {
        **{"iou": 15.38, "dice": 12.06, "precision": 12.29},
        **{"recall": 9.36, "accuracy": 1.88, "auc": 0.68},
    }
    steps = progression.differences(TABLE_2)["iou"].round(2).to_dict()
    assert steps == {
        **{"10 to 20": 2.6, "20 to 50": 0.8, "50 to 100": 0.6},
        **{"100 to 300": 1.4, "300 to 800": 5.0},
    }
    best = progression.best(TABLE_2)
    assert set(best["epoch"]) == {800} and best["value"]["dice"] == 0.8551
    assert progression.best(TABLE_2.drop(800).iloc[::-1].set_axis(range(5)))["epoch"].max() == 0
    assert progression.rate_of_change(TABLE_2)["iou"]["300 to 800"] == pytest.approx(5 / 500)
    assert progression.mean_change(TABLE_2[["iou", "auc"]])["10 to 20"] == pytest.approx(
        (2.6 / 0.676 + 0.22 / 0.9835) / 2
    )


@pytest.mark.parametrize("size", ["tiny", "base"])
def test_table_1_has_the_encoders_own_shapes(size):
    name = f"swin_{size}_patch4_window7_224"
    network = settings_with({"model": "swin_attn", "models.swin_attn.encoder": name}).train.network
    stages = timm.create_model(name, depths=(1, 1, 1, 1)).feature_info
    assert [row["features"] for row in feature_shapes("x", network)[0].rows] == [
        "{0} x {0} x {1}".format(224 // stage["reduction"], stage["num_chs"]) for stage in stages
    ]


@pytest.mark.parametrize("budget", ["cpu", "gpu", "paper"])
def test_dry_run_lines_give_each_runs_settings_whatever_was_left_in_params(project, budget):
    wanted = [run for name in BUILT_IN for row in runs_of(name, budget).values() for run in row]
    left_over = [
        *("loss=jaccard", "train.lr=0.5", "data.fold=3", "evaluate.test=false", "recipe=rapid"),
        *("models.compact.encoder=resnet18", "models.fcn.recipe=quick"),
        *("++recipes.gong.lr=0.3", "++recipes.gong.augment.zoom=0.3"),
    ]
    apply_overrides("params.yaml", left_over)
    output = thyroseg("study", *BUILT_IN, "--budget", budget, "--dry-run").stdout
    *lines, last, time = output.splitlines()

    def run_as_typed(line):
        copy = Path(shutil.copy("params.yaml", "copy.yaml"))
        words = shlex.split(line)
        apply_overrides(copy, [word for flag, word in pairwise(words) if flag == "-S"])
        return resolve(read_params(copy))

    given = list(map(run_as_typed, lines))
    distinct = {run.settings.model_dump_json() for run in wanted if not run.needs_tg3k}
    assert sorted(each.model_dump_json() for each in given) == sorted(distinct)
    assert len(distinct) < len(wanted) and last == "dvc exp run --run-all"
    assert time.endswith("two CPU cores" if budget == "cpu" else "an H100")
    assert not Path("metrics").exists()


def test_rows_say_what_they_lack(project):
    runs = runs_of("benchmark", "paper")
    for fold, run in enumerate(runs["fcn"]):
        record(run, [50 + fold, 70 + fold])
    record(runs["unet"][0], [50, 70])
    runs["segnet"][2].failure_file.touch()
    rows = rows_of("benchmark", "paper")
    assert [rows[name]["status"] for name in ("fcn", "unet", "segnet", "trfe", "cgnet")] == [
        *("done", "1 of 5 folds run", "failed", "needs TG3K", "not run")
    ]
    assert float(rows["fcn"]["dice"]) == pytest.approx(0.62) and rows["unet"]["dice"] == ""
    assert float(rows["fcn"]["dice_sd"]) == pytest.approx(np.std(range(5), ddof=1) / 100, abs=1e-6)
    assert rows["fcn"]["published_dice_from_iou"] == "0.8108"
    assert json.loads((ROOT / "metrics/test.json").read_text()).keys() <= rows["fcn"].keys()


def test_differences_are_paired_as_scipy_pairs_them(project):
    rng = np.random.default_rng(0)
    theirs = rng.integers(10, 90, 300)
    ours = theirs + rng.integers(-2, 5, 300)
    runs = runs_of("networks", "cpu")
    record(runs["unet"][0], ours)
    record(runs["swin_mlp"][0], theirs)
    _, unet, swin_mlp = results_of(read_study("networks"), "cpu", read_params(Path("params.yaml")))
    oracle = stats.bootstrap(
        (ours / 100, theirs / 100),
        lambda a, b, axis: (a - b).mean(axis),
        paired=True,
        method="percentile",
        rng=rng,
    )
    assert unet.minus(swin_mlp, "dice").difference[1:] == pytest.approx(
        oracle.confidence_interval, abs=3e-4
    )
    assert unet.estimate("dice").low < swin_mlp.estimate("dice").value

    record(runs["swin_unet"][0], ours, fingerprint="other")
    assert "saw different data" in thyroseg("study", "networks", "--no-run").stderr


def test_on_a_folder_rows_that_need_glands_say_so_and_a_record_lasts_as_long_as_its_data(project):
    def statuses():
        _fingerprint.cache_clear()  # It lasts for one command.
        rows = rows_of("benchmark", "cpu")
        return rows["trfe"]["status"], rows["fcn"]["status"]

    scans = write_files(project / "data/local", phantom_pairs(range(12)))
    Path("params.yaml").write_text(yaml.safe_dump(params_with({"data.dataset": "folder"})))
    (run,) = runs_of("benchmark", "cpu")["fcn"]
    record(run, [50, 70], fetch_folder(project / "raw", scans, Choices()).fingerprint)
    assert statuses() == ("needs gland masks", "done") and thyroseg("report").exit_code == 0
    lines = thyroseg("study", "benchmark", "--dry-run").stdout.splitlines()
    assert [line[:24] for line in lines if "model=fcn" in line] == ["# finished: dvc exp run "]

    write_files(scans, {"masks/3.png": np.roll(mask_of(3), 2)})
    assert statuses() == ("needs gland masks", "data changed")
    lines = thyroseg("study", "benchmark", "--dry-run").stdout
    assert "model=fcn" in lines and "model=trfe" not in lines and str(scans) in lines
    shutil.rmtree(scans)
    assert statuses() == ("needs gland masks", "done")


def test_the_report_is_one_page_that_loads_nothing(project):
    record(runs_of("epochs", "cpu")["swin_attn"][0], [60, 80])
    assert thyroseg("report").exit_code == 0
    page = Path("build/report.html").read_text()
    assert len(re.findall(r'src="data:image/png', page)) == len(re.findall("src=", page)) == 8
    assert re.findall(r'href="[^#]|url\(|<script', page) == []
    assert all(f"Paper B, Table {number}" in page for number in range(1, 7)) and "+15.38" in page
    assert "epoch 4 & 0.7000" in Path("build/tables/cpu/epochs.tex").read_text()
    assert "Figure 15" in page and "favours small pretrained models" in page


def test_a_study_of_milestones_may_show_a_metric_in_which_lower_is_better(project):
    row = {"label": "long", "set": {"train.milestones": [1, 2]}}
    study = {"title": "t", "extras": "milestones", "metrics": ["hd95"], "rows": [row]}
    write_files(project, {"studies/length.yaml": yaml.safe_dump(study)})
    record(runs_of("length", "cpu")["long"][0], [60, 80])
    assert list(rows_of("length", "cpu")) == ["epoch 1", "epoch 2"]
    tables = Path("metrics/tables/cpu")
    assert "| hd95 |" in (tables / "length.md").read_text()
    assert "hd95" not in (tables / "length-table4.csv").read_text()


def test_the_committed_tables_are_those_of_the_committed_records(project):
    shutil.copytree(ROOT / "metrics/runs", "metrics/runs")
    assert thyroseg("report").exit_code == 0
    built = {table.relative_to(project) for table in project.glob("metrics/tables/*/*")}
    assert built == {table.relative_to(ROOT) for table in ROOT.glob("metrics/tables/*/*")}
    for table in built:
        assert table.read_text() == (ROOT / table).read_text(), table
    rows = [
        row for table in built if table.suffix == ".csv" for row in csv.DictReader(table.open())
    ]
    shown = {name for row in rows if row.get("status") == "done" for name in row["runs"].split()}
    ensembles = list(Path("metrics/runs").glob("ensemble-*"))
    assert shown == {record.stem for record in {*Path("metrics/runs").iterdir()} - {*ensembles}}
    assert len(ensembles) == sum(
        "ensemble" in e["label"] for e in rows if e.get("status") == "done"
    )


def test_a_rows_command_gives_its_settings_and_a_row_not_run_points_to_its_cpu_row(project):
    record(runs_of("networks", "gpu")["swin_mlp"][0], [70, 80])
    record(runs_of("networks", "cpu")["unet"][0], [40, 50])
    runs = runs_of("networks", "gpu")
    for label, row in rows_of("networks", "gpu").items():
        typed = [word.split("=") for word in shlex.split(row["command"]) if "=" in word]
        assert settings_with({k: yaml.safe_load(v) for k, v in typed}) == runs[label][0].settings
    page = Path("metrics/tables/gpu/networks.md").read_text()
    assert (
        "| unet | not run; its cpu row has 0.4500 |" in page and "| swin_unet | not run |" in page
    )
    assert "\ndvc exp run -S model=unet  # unet\n" in page


def test_a_table_with_nothing_of_ours_is_not_written(project):
    result = thyroseg("study", "losses", "--budget", "paper", "--no-run")
    assert "no finished run" in result.stdout and not Path("metrics").exists()


def test_a_users_label_stays_text():
    table = Table("t", "T", [{"row": "=a|<b>_50%\n", "Dice": Estimate(0.5, 0.25, 0.75)}])
    assert r"| =a\|\<b>\_50% | 0.5000 (0.2500 to 0.7500) |" in table.as_markdown()
    assert r"=a\textbar{}\textless{}b\textgreater{}\_50\% & 0.5000" in table.as_latex()
    assert "<b>" not in table.as_html()
    assert list(csv.reader(io.StringIO(table.as_csv()))) == [
        ["row", "Dice", "Dice low", "Dice high"],
        ["'=a|<b>_50%\n", "0.5", "0.25", "0.75"],
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "there is no study mine; choose from losses"),
        ("title: [", "not valid YAML"),
        ("title: x\nrows: [{label: a}]", "rows.0.set: Field required"),
        ("title: x\nrows: [{label: a, set: {train.epoch: 1}}]", "params.yaml lacks train.epoch"),
        ("title: x\nrows: [{label: a, set: {loss: l2}}]", "loss=l2"),
        ("title: x\nmetrics: [f1]\nrows: [{label: a, set: {}}]", "f1 is none of dice, iou"),
        ("title: x\nfolds: [0, 5]\nrows: [{label: a, set: {}}]", "folds.1: Input should be less"),
        ("title: x\nfolds: [0]\nrows: [{label: a, set: {data.fold: 1}}]", "no row may set"),
        ("title: x\nrows: [{label: a, set: {}, published: b}]", "published=b: choose from"),
    ],
)
def test_a_bad_study_is_one_line_before_any_run(project, content, cause):
    if content:
        Path("studies").mkdir()
        Path("studies/mine.yaml").write_text(content)
    result = thyroseg("study", "mine")
    assert result.exit_code == 1 and cause in result.stderr and result.stderr.count("\n") == 1


def test_a_finished_model_is_a_reference_on_the_scans_that_it_has_not_seen(project):
    """The runs' records are made up: each scores every validation scan at Dice 0.9."""
    scans = write_files(project / "data/local", phantom_pairs(range(18)))
    (project / "bundles").mkdir()
    model = darker_than(40, project / "bundles/old.thyroseg", trained_on=[phantom(3).image])
    changes = {"data.dataset": "folder", "train.init_from": "fast"}
    study = {"title": "t", "folds": [0, 1, 2, 3, 4], "reference": "bundles/old.thyroseg"}
    study["rows"] = [{"label": "tuned", "set": {}}]
    files = {"params.yaml": params_with(changes), "studies/better.yaml": study}
    write_files(project, {name: yaml.safe_dump(content) for name, content in files.items()})
    index, stock = (
        fetch_folder(project / "raw", scans, Choices()),
        RunRecord.read(FIXTURES / "run_v1.json"),
    )
    one = replace(stock.scores["val"].images[0], true_px=100, predicted_px=100, overlap_px=90)
    for fold, run in enumerate(runs_of("better", "own")["tuned"]):
        images = tuple(replace(one, id=each.id) for each in index.samples if each.fold == fold)
        scores = {"val": SplitScores(metrics=summarise(images), images=images)}
        data = stock.data.model_copy(update={"fingerprint": index.fingerprint})
        run.record_file.parent.mkdir(parents=True, exist_ok=True)
        stock.model_copy(update={"scores": scores, "data": data}).write(run.record_file)

    assert thyroseg("study", "better").exit_code == 0
    alone = thyroseg("evaluate", scans, "--model", model, "--split", "trainval", "--json").stdout
    table = Path("metrics/tables/own/better.md").read_text()
    with open("metrics/tables/own/better-validation-differences.csv") as file:
        (row,) = csv.DictReader(file)
    assert float(row["Dice"]) == pytest.approx(0.9 - json.loads(alone)["dice"], abs=0.005)
    assert float(row["Dice low"]) < float(row["Dice"]) and float(row["detectable Dice"]) > 0
    assert re.search(r"\| tuned .*\| fast \|", table) and "It trained on 1 of the scans" in table
    shutil.rmtree(scans)
    _fingerprint.cache_clear()
    assert thyroseg("study", "better", "--no-run").exit_code == 0
    assert Path("metrics/tables/own/better.md").read_text() == table


@pytest.mark.parametrize(
    "text", ["/data/甲状腺 (Müller)", "/a/[b], c=d", "/O'Neil/x", "solid nodule"]
)
def test_any_path_or_label_reaches_a_queued_run_through_dvcs_own_parser(project, text):
    apply_overrides("params.yaml", as_options({"data.path": text, "data.label": [text, 2]})[1::2])
    data = read_params(Path("params.yaml")).data
    assert (data.path, data.label) == (text, [text, 2])


def test_the_checkout_has_the_packaged_defaults_and_the_readmes_command_gives_its_row(project):
    assert (ROOT / "params.yaml").read_text() == DEFAULT_PARAMS.read_text()
    (run,) = runs_of("benchmark", "gpu")["swin_attn"]
    assert run.command in (ROOT / "README.md").read_text() and (ROOT / run.record_file).exists()


def test_latex_has_the_rows_that_ran_beside_the_papers_length(project):
    record(runs_of("benchmark", "gpu")["swin_attn"][0], [70, 80])
    assert thyroseg("report").exit_code == 0
    (row,) = re.findall(r"^swin.*|^fcn.*", Path("build/tables/gpu/benchmark.tex").read_text(), re.M)
    assert row.split(" & ")[2:5] == ["800", "0.6026", "0.7800"]


def test_an_ensembles_row_scores_the_mean_of_its_folds_maps(project, tmp_path_factory):
    row = {"label": "joined", "set": {}, "folds": [0, 1], "ensemble": True}
    write_files(project, {"studies/own.yaml": yaml.safe_dump({"title": "Own", "rows": [row]})})
    apply_overrides("params.yaml", ["data.dataset=phantom", "data.phantoms=20"])
    runs, raw = runs_of("own", "own")["joined"], tmp_path_factory.mktemp("phantoms")
    index = generate_phantoms(raw, 20)
    for run, level in zip(runs, (30, 70), strict=True):
        record(run, [50, 70], index.fingerprint)
        run.bundle_file.parent.mkdir(parents=True)
        darker_than(level, run.bundle_file)
    (joined,) = results_of(read_study("own"), "own", read_params(Path("params.yaml")))
    assert joined.status == "not scored"
    assert thyroseg("study", "own").exit_code == 0
    shutil.rmtree("data")
    assert "runs to do: 0" in thyroseg("study", "own", "--dry-run").stdout

    # The mean of two such maps crosses a half midway between their levels.
    midway, dices = load_model(darker_than(50, raw / "midway.thyroseg")), []
    for sample in (each for each in index.samples if each.split == "test"):
        grey, truth = sample.image_and_mask(raw)
        mask = predict(grey, midway).frames[0].mask
        dices.append(2 * (mask & truth).sum() / (mask.sum() + truth.sum()))
    assert float(rows_of("own", "own")["joined"]["dice"]) == pytest.approx(np.mean(dices), abs=0.01)
