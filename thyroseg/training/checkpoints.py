"""The state from which a killed run goes on. It lies outside DVC's outputs, which a rerun wipes."""

import hashlib
import io
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast_object_list
from torch import Tensor, nn, optim

from thyroseg.common.atomic import atomic_file
from thyroseg.data.store import Store
from thyroseg.networks.segmenter import serialise_weights
from thyroseg.settings.train import TrainSettings
from thyroseg.training.log import TrainingLog, locate_weights

GPU_SECONDS_BETWEEN_SAVES = 60


def hash_run(settings: TrainSettings, store: Store, code: str) -> str:
    """Hashes the settings, the data and the code. A change in any starts the run afresh."""
    described = settings.model_dump_json() + store.index.model_dump_json() + torch.__version__
    return hashlib.sha256((described + code).encode()).hexdigest()[:16]


class Checkpoints:
    """A GPU's epoch may take less time than its state takes to write.

    There the state is saved once a minute, by another thread, and kept weights wait on the GPU.
    """

    def __init__(self, folder: Path, model: nn.Module, optimizer: optim.Optimizer) -> None:
        self.folder, self.model, self.optimizer = folder, model, optimizer
        self.state_file = folder / "state.pt"
        self.on_gpu = next(model.parameters()).is_cuda
        self._unwritten: dict[int, dict[str, Tensor]] = {}
        self._last_save = time.monotonic()
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def restore(self, is_main_process: bool) -> TrainingLog | None:
        """Loads a stopped run's state and gives its log, or None if there is none.

        The main process reads for all, since other machines do not have its disk.
        """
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
        """Saves the state at the end of an epoch, and its weights if they are to be kept."""
        epoch, kept = len(log.history), {log.best_epoch, *log.saved_epochs}
        self._unwritten = {each: self._unwritten[each] for each in kept & self._unwritten.keys()}
        if epoch in kept:
            self._unwritten[epoch] = deepcopy(self.model.state_dict())
        if self.on_gpu and time.monotonic() - self._last_save < GPU_SECONDS_BETWEEN_SAVES:
            return
        self._wait()
        state = {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}
        weights, self._unwritten, self._last_save = self._unwritten, {}, time.monotonic()
        if self.on_gpu:  # Training goes on meanwhile, and changes the tensors in place.
            self._writing = self._writer.submit(self._write, log, deepcopy(state), weights)
        else:
            self._write(log, state, weights)

    def copy_weights(self, log: TrainingLog, model_folder: Path) -> None:
        """Copies the kept epochs' weights into the run's output."""
        self._wait()
        self._write_weights(self._unwritten)
        locate_weights(model_folder).parent.mkdir()
        shutil.copyfile(self._locate_weights(log.best_epoch), locate_weights(model_folder))
        for epoch in log.saved_epochs:
            shutil.copyfile(self._locate_weights(epoch), locate_weights(model_folder, epoch))

    def discard(self) -> None:
        """Deletes the state of a run that has finished."""
        shutil.rmtree(self.folder)

    def _write(
        self, log: TrainingLog, state: dict[str, Any], weights: dict[int, dict[str, Tensor]]
    ) -> None:
        """Writes the weights and then the state, so a saved state finds all that it names."""
        self._write_weights(weights)
        # Writing to a file itself, torch would turn a full disk into an error of its own.
        torch.save(state | {"log": log.model_dump_json()}, content := io.BytesIO())
        with atomic_file(self.state_file) as partial:
            partial.write_bytes(content.getbuffer())
        for earlier in set(range(1, len(log.history))) - {log.best_epoch, *log.saved_epochs}:
            self._locate_weights(earlier).unlink(missing_ok=True)

    def _write_weights(self, by_epoch: dict[int, dict[str, Tensor]]) -> None:
        """Writes a file for each epoch."""
        for epoch, weights in by_epoch.items():
            with atomic_file(self._locate_weights(epoch)) as partial:
                partial.write_bytes(serialise_weights(weights))

    def _wait(self) -> None:
        """Waits for the last write, and raises what it raised."""
        if self._writing:
            self._writing.result()

    def _locate_weights(self, epoch: int) -> Path:
        """Gives the path of that epoch's weights."""
        return self.folder / f"{epoch}.safetensors"
