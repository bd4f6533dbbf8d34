from stages.command import run
from thyroseg import paths
from thyroseg.export import export_run
from thyroseg.models.segmenter import load_segmenter
from thyroseg.models.settings import ExportSettings
from thyroseg.reports.record import RECORD, RunRecord
from thyroseg.shrinking import shrink_bundle
from thyroseg.training.log import weights_file
from thyroseg.training.settings import TrainSettings
from thyroseg.training.store import Store


def export() -> None:
    """Write the model as a bundle for `thyroseg predict`, checked against the torch model."""
    settings = TrainSettings.read(paths.settings_of("train"))
    segmenter = load_segmenter(settings.network, weights_file(paths.MODEL))
    record = RunRecord.read(paths.METRICS / RECORD)
    difference = export_run(segmenter, record, Store(paths.PROCESSED), paths.BUNDLE)
    print(f"exported: within {difference:.1g} of the torch model")
    if ExportSettings.read(paths.settings_of("export")).quantise:
        print(shrink_bundle(paths.BUNDLE, paths.RAW))
    print(f"{paths.BUNDLE}: {paths.BUNDLE.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    run(export)
