"""The files through which `configure` tells DVC what each stage's settings and code are."""

from pathlib import Path

from thyroseg.common import paths
from thyroseg.common.stage_code import list_code
from thyroseg.settings.resolve import Settings

LATER_STAGES = ("fetch", "preprocess", "unpack", "train", "evaluate", "plot", "export")


def stage_inputs(settings: Settings) -> dict[Path, bytes]:
    inputs = {paths.settings_of(stage): own.as_bytes() for stage, own in settings}
    train = settings.train
    for stage in LATER_STAGES:
        # Only training runs the teachers and the loss.
        named = train.named_modules if stage == "train" else [train.network.module]
        inputs[paths.code_of(stage)] = list_code(stage, named).encode()
    return inputs
