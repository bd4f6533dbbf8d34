from stages.command import run
from thyroseg.common import paths
from thyroseg.networks.pretrained import require_pretrained_weights
from thyroseg.settings.train import TrainSettings


def weights() -> None:
    """Download the encoder's weights, so that a failure stops the run before it resizes a scan."""
    require_pretrained_weights(TrainSettings.read(paths.settings_of("train")))


if __name__ == "__main__":
    run(weights)
