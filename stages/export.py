from stages.command import run
from thyroseg.common import paths
from thyroseg.data.store import Store
from thyroseg.evaluation.record import RunRecord
from thyroseg.export.publishing import publish
from thyroseg.networks.segmenter import load_segmenter
from thyroseg.settings.stages import ExportSettings
from thyroseg.settings.train import TrainSettings
from thyroseg.training.log import locate_weights


def export() -> None:
    """Write the model as a bundle for `thyroseg predict`, checked against the torch model."""
    network = TrainSettings.read(paths.settings_of("train")).network
    segmenter = load_segmenter(network, locate_weights(paths.MODEL))
    record, settings = (
        RunRecord.read(paths.RECORD),
        ExportSettings.read(paths.settings_of("export")),
    )
    publish(segmenter, record, settings, Store(paths.PROCESSED), paths.RAW, paths.BUNDLE)


if __name__ == "__main__":
    run(export)
