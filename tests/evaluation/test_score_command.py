import json

import numpy as np
import pytest

from tests.builders import ellipse, encoded, thyroseg, write_files

LEFT = np.tile(np.arange(32) < 16, (32, 1))


@pytest.fixture
def folders(tmp_path):
    files = {
        "ours/a.png": encoded(LEFT.astype(np.uint8)),
        "truth/a.JPG": encoded(LEFT * np.uint8(255), "JPEG"),
        "ours/sub/1.2.3.png": encoded(LEFT.T * np.uint8(255)),
        "truth/sub/1.2.3.bmp": encoded(LEFT, "BMP"),
        "truth/Thumbs.db": b"litter",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    return tmp_path / "ours", tmp_path / "truth"


def test_masks_are_paired_by_stem_whatever_their_form(folders):
    metrics = json.loads(thyroseg("score", *folders, "--json").stdout)
    assert (metrics["images"], metrics["dice"], metrics["iou"]) == (2, 0.75, 0.66667)
    assert thyroseg("score", *folders).stdout.split()[:2] == ["dice", "0.75"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("ours/b.png", encoded(LEFT), "has no mask of its name"),
        ("truth/b.png", encoded(LEFT), "has no mask of its name"),
        ("ours/a.png", encoded(LEFT[:20]), "is 32 x 20 pixels"),
        ("ours/a.png", b"", "the file is empty"),
        ("ours/a.bmp", encoded(LEFT, "BMP"), "the same stem"),
    ],
    ids=["extra", "missing", "wrong size", "empty", "twice"],
)
def test_a_bad_mask_is_one_line_that_names_it(folders, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    result = thyroseg("score", *folders)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and result.stdout == ""
    assert str(tmp_path / name) in line and cause in line


@pytest.mark.parametrize("hole", [False, True])
@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_prediction_that_covers_the_picture_gets_its_poor_score(tmp_path, suffix, hole):
    truth = ellipse((200, 240), (100, 90), (30, 21))
    predicted = ~truth if hole else np.ones_like(truth)
    write_files(tmp_path, {f"ours/a.{suffix}": predicted * np.uint8(255), "truth/a.png": truth})
    result = thyroseg("score", tmp_path / "ours", tmp_path / "truth", "--json")
    expected = 2 * (predicted & truth).sum() / (predicted.sum() + truth.sum())
    assert json.loads(result.stdout)["dice"] == pytest.approx(expected, abs=1e-3)
