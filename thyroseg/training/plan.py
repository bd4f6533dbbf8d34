"""What happens at each step: which samples, at what size and learning rate."""

import math

import numpy as np

from thyroseg.common.errors import UserError
from thyroseg.settings.train import Augmentation, TrainSettings
from thyroseg.training.batches import Request

WARM_UP_FRACTION, DECAY_FRACTION = 0.05, 0.6
POLYNOMIAL_POWER = 0.9


class Plan:
    """A pure function of the settings, so a resumed run takes the same steps as an unbroken one."""

    def __init__(
        self,
        settings: TrainSettings,
        rows: tuple[int, ...],
        gland_rows: tuple[int, ...] = (),
        healthy_rows: tuple[int, ...] = (),
    ) -> None:
        self.settings, self.rows = settings, rows
        self.gland_rows, self.healthy_rows = gland_rows, healthy_rows
        recipe = settings.recipe
        self.healthy_per_epoch = math.ceil(recipe.healthy * len(rows)) if healthy_rows else 0
        self.line = 2 if gland_rows else 1
        """Samples that stay together: a nodule sample, and any gland sample after it."""
        lines = len(rows) + self.healthy_per_epoch
        self.steps_per_epoch = math.ceil(lines / (recipe.batch_size // self.line))
        self.largest_batch = self.line * math.ceil(lines / self.steps_per_epoch)
        fewest_epochs = math.ceil((recipe.min_steps or 0) / self.steps_per_epoch)
        self.steps = max(recipe.epochs, fewest_epochs) * self.steps_per_epoch
        if recipe.max_steps:
            self.steps = min(self.steps, recipe.max_steps)
        self.epochs = math.ceil(self.steps / self.steps_per_epoch)

    @property
    def lacks_healthy_scans(self) -> bool:
        return bool(self.settings.recipe.healthy) and not self.healthy_rows

    @property
    def augmentation(self) -> Augmentation:
        """The recipe's. Nodule-free parts of the scans stand in for healthy scans that it lacks."""
        recipe = self.settings.recipe
        share = recipe.augment.nodule_free + self.lacks_healthy_scans * recipe.healthy
        return recipe.augment.model_copy(update={"nodule_free": min(share, 1)})

    def list_steps(self, epoch: int) -> range:
        """Lists an epoch's steps. Epochs count from 1 and steps from 0."""
        first = (epoch - 1) * self.steps_per_epoch
        return range(first, min(first + self.steps_per_epoch, self.steps))

    def list_batches(self, epoch: int) -> list[list[Request]]:
        """Draws an epoch's batches, which depend on the seed and the epoch alone."""
        rng = np.random.default_rng((self.settings.seed, epoch))
        healthy = np.resize(rng.permutation(self.healthy_rows), self.healthy_per_epoch)
        lines = rng.permutation([*self.rows, *healthy.tolist()])[:, None]
        if self.gland_rows:
            lines = np.hstack([lines, np.resize(rng.permutation(self.gland_rows), lines.shape)])
        # Evening the batches out leaves no last one of a single sample to upset BatchNorm.
        groups = np.array_split(lines, self.steps_per_epoch)
        return [
            [self._draw_request(int(row), self.find_size(step), rng) for row in group.flat]
            for step, group in zip(self.list_steps(epoch), groups, strict=False)
        ]

    def _draw_request(self, row: int, size: int, rng: np.random.Generator) -> Request:
        """Draws a sample's augmentation seed, and a donor for some healthy scans."""
        seed = int(rng.integers(2**63))
        # Healthy rows come last in the store.
        is_healthy = self.healthy_rows and row >= self.healthy_rows[0]
        if is_healthy and rng.random() < self.settings.recipe.augment.graft:
            return Request(row, size, seed, donor=self.rows[rng.integers(len(self.rows))])
        return Request(row, size, seed)

    def take_part(self, batch: list[Request], process: int) -> list[Request]:
        """Takes one process's part of a batch, dealt out by line."""
        line, processes = self.line, self.settings.parallelism.total
        if len(batch) < line * processes:
            raise UserError(
                f"a batch of {len(batch)} is too small for {processes} processes; "
                "raise train.batch_size"
            )
        return [request for at, request in enumerate(batch) if at // line % processes == process]

    def find_size(self, step: int) -> int:
        """Gives a step's image size."""
        sizes = self.settings.sizes
        return sizes[math.ceil((step + 1) * len(sizes) / self.steps) - 1]

    def count_pixels(self, step: int) -> int:
        """Counts a sample's pixels at that step, which is the measure of progress."""
        return self.find_size(step) * self.find_size(step)

    def find_fraction_left(self, step: int) -> float:
        """Gives the share of the run that is still to come."""
        return 1 - step / self.steps

    def find_lr_factor(self, step: int) -> float:
        """Gives a step's learning rate as a share of the peak."""
        left = self.find_fraction_left(step)
        match self.settings.recipe.schedule:
            case "constant":
                return 1.0
            case "polynomial":
                return math.pow(left, POLYNOMIAL_POWER)
            case "hold_then_decay":
                return min((step + 1) / (WARM_UP_FRACTION * self.steps), 1.0, left / DECAY_FRACTION)
