import json

import pytest

from tests.builders import FIXTURES
from thyroseg.common.errors import UserError
from thyroseg.evaluation.record import RunRecord
from thyroseg.evaluation.summary import summarise
from thyroseg.export.publishing import describe_run
from thyroseg.reports.charts import diameter_agreement, learning_curves

V1 = FIXTURES / "run_v1.json"


@pytest.mark.parametrize("file", [V1, FIXTURES / "run_v2.json"], ids=lambda file: file.stem)
def test_a_record_of_each_format_opens_whole(file):
    record = RunRecord.read(file)
    assert json.loads(record.as_bytes()) == json.loads(file.read_text())
    assert RunRecord.model_validate_json(record.as_bytes()) == record
    assert summarise(record.scores["test"].images)["dice"] == record.scores["test"].metrics["dice"]
    assert describe_run(record, {}).training_data["dataset"] == "phantom"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[:500], "not a whole run record"),
        (lambda text: text.replace('"format":1', '"format":4'), "format 4 run record; upgrade"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(tmp_path, edit, cause):
    (tmp_path / "run.json").write_text(edit(V1.read_text()))
    with pytest.raises(UserError, match=cause):
        RunRecord.read(tmp_path / "run.json")


def test_charts_show_the_records_numbers():
    record = RunRecord.read(V1)
    dice_line = learning_curves(record).axes[1].lines[0]
    assert list(dice_line.get_ydata()) == [epoch.val_dice for epoch in record.training.history]
    bias_line = diameter_agreement(record).axes[1].lines[0]
    bias = record.scores["test"].metrics["diameter_bias_px"]
    assert bias_line.get_ydata()[0] == pytest.approx(bias, abs=1e-4)
