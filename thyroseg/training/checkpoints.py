"""The state from which a killed run goes on. It lies outside DVC's outputs, which a rerun wipes."""

import hashlib
import io
import shutil
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast_object_list
from torch import nn, optim

from thyroseg.common.atomic import atomic_file
from thyroseg.data.store import Store
from thyroseg.networks.segmenter import weights_bytes
from thyroseg.settings.train import TrainSettings
from thyroseg.training.log import TrainingLog, weights_file


def run_key(settings: TrainSettings, store: Store, code: str) -> str:
    """Changes with the settings, the data or the code, any of which must start the run afresh."""
    described = settings.model_dump_json() + store.index.model_dump_json() + torch.__version__
    return hashlib.sha256((described + code).encode()).hexdigest()[:16]


class Checkpoints:
    def __init__(self, folder: Path, model: nn.Module, optimizer: optim.Optimizer) -> None:
        self.folder, self.model, self.optimizer = folder, model, optimizer
        self.state_file = folder / "state.pt"

    def restore(self, is_main_process: bool) -> TrainingLog | None:
        """The main process reads for all, since other machines do not have its disk."""
        state: Any = None
        if is_main_process and self.state_file.exists():
            state = torch.load(self.state_file, map_location="cpu", weights_only=True)
        (state,) = broadcast_object_list([state])
        if state is None:
            return None
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        return TrainingLog.model_validate_json(state["log"])

    def save(self, log: TrainingLog) -> None:
        """Weights go first and are named by epoch, so any saved state finds those it refers to."""
        epoch, kept = len(log.history), {log.best_epoch, *log.milestones}
        if epoch in kept:
            with atomic_file(self._weights(epoch)) as partial:
                partial.write_bytes(weights_bytes(self.model))
        state = {
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "log": log.model_dump_json(),
        }
        # Writing to a file itself, torch would turn a full disk into an error of its own.
        torch.save(state, content := io.BytesIO())
        with atomic_file(self.state_file) as partial:
            partial.write_bytes(content.getbuffer())
        for earlier in set(range(1, epoch)) - kept:
            self._weights(earlier).unlink(missing_ok=True)

    def copy_weights(self, log: TrainingLog, model_folder: Path) -> None:
        weights_file(model_folder).parent.mkdir()
        shutil.copyfile(self._weights(log.best_epoch), weights_file(model_folder))
        for epoch in log.milestones:
            shutil.copyfile(self._weights(epoch), weights_file(model_folder, epoch))

    def discard(self) -> None:
        shutil.rmtree(self.folder)

    def _weights(self, epoch: int) -> Path:
        return self.folder / f"{epoch}.safetensors"
