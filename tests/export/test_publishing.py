import zipfile

import pytest
from torch import nn

from tests.builders import FIXTURES
from thyroseg import UserError
from thyroseg.bundle.archive import read_bundle
from thyroseg.evaluation.record import RunRecord, SplitScores
from thyroseg.export import publishing
from thyroseg.settings.stages import ExportSettings


class DarkIsNodule(nn.Module):
    def forward(self, grey):
        return 40 * (0.4 - grey)


@pytest.fixture
def publish(store, raw, tmp_path):
    def claiming(dice, splits=("val",), quantise=True):
        scores = dict.fromkeys(splits, SplitScores(metrics={"dice": dice}, images=()))
        record = RunRecord.read(FIXTURES / "run_v1.json").model_copy(update={"scores": scores})
        settings, target = ExportSettings(quantise=quantise), tmp_path / "bundle"
        publishing.publish(DarkIsNodule(), record, settings, store, raw, target)
        return target

    return claiming


@pytest.mark.parametrize("splits", [{"val": 4}, {"val": 4, "test": 5}])
def test_a_quantised_bundle_holds_its_own_scores_of_the_same_splits(splits, publish, capsys):
    path = publish(0.0, splits)
    assert "\nquantised" in capsys.readouterr().out
    scores = read_bundle(path).description.scores
    assert {split: metrics["images"] for split, metrics in scores.items()} == splits
    assert scores["val"]["dice"] > 0
    assert zipfile.ZipFile(path).getinfo("model.onnx").compress_type == zipfile.ZIP_DEFLATED


def test_a_bundle_that_would_get_worse_stays_in_floats(publish, tmp_path, capsys):
    floats = publish(1.0, quantise=False).read_bytes()
    path = publish(1.0)
    assert "\nnot quantised" in capsys.readouterr().out
    assert path.read_bytes() == floats and list(tmp_path.iterdir()) == [path]


def test_a_graph_that_disagrees_with_torch_is_not_written(publish, tmp_path, monkeypatch):
    to_onnx = publishing.to_onnx
    monkeypatch.setattr(publishing, "to_onnx", lambda _, size: to_onnx(nn.Sigmoid(), size))
    with pytest.raises(UserError, match="differs from the torch model"):
        publish(1.0)
    assert list(tmp_path.iterdir()) == []
