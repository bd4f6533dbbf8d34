"""Says, near a run's start, how long it will take and what would be shorter."""

from time import monotonic

# The first steps also compile, choose kernels and start the loader.
UNTIMED_STEPS = 5
TIMED_SECONDS = 10
LONG_HOURS = 2
SHORTER = (
    "Shorter: a GPU, a lower train.epochs or train.image_size, or model=compact. "
    "A stopped run goes on from its last whole epoch"
)


class Forecast:
    def __init__(self, cost_left: int) -> None:
        self.cost_left, self.steps, self.has_spoken = cost_left, 0, False
        self.timed_cost, self.timed_from = 0, monotonic()

    def advance(self, cost: int) -> None:
        """Counts a step, and prints the forecast once the speed is known."""
        self.cost_left -= cost
        self.steps += 1
        if self.steps <= UNTIMED_STEPS:
            self.timed_from = monotonic()
            return
        self.timed_cost += cost
        seconds = monotonic() - self.timed_from
        if seconds >= TIMED_SECONDS and not self.has_spoken:
            self.has_spoken = True
            print(word_forecast(self.cost_left * seconds / self.timed_cost), flush=True)


def word_forecast(seconds: float) -> str:
    """Gives the line for that many seconds of training."""
    hours = seconds / 3600
    if hours < LONG_HOURS:
        return f"training will take about {max(1, round(seconds / 60))} min more"
    return f"training will take about {hours:.0f} hours more. {SHORTER}"
