from stages import paths
from stages.command import run
from thyroseg.export import describe_run, export_bundle
from thyroseg.models.segmenter import load_segmenter
from thyroseg.models.settings import ExportSettings
from thyroseg.reports.record import RECORD, RunRecord
from thyroseg.shrinking import shrink_bundle
from thyroseg.training.log import weights_file
from thyroseg.training.settings import TrainSettings
from thyroseg.training.store import Store

CHECKED_SCANS = 4


def export() -> None:
    """Write the model as a bundle for `thyroseg predict`, checked against the torch model."""
    settings = TrainSettings.read(paths.settings_of("train"))
    segmenter = load_segmenter(settings.network, weights_file(paths.MODEL))
    description = describe_run(RunRecord.read(paths.METRICS / RECORD))
    store = Store(paths.PROCESSED)
    checks = store.samples[list(store.index.folds[settings.fold].val[:CHECKED_SCANS]), 0]
    difference = export_bundle(segmenter, description, checks, paths.BUNDLE)
    print(f"exported: within {difference:.1g} of the torch model")
    if ExportSettings.read(paths.settings_of("export")).quantise:
        print(shrink_bundle(paths.BUNDLE, paths.RAW))
    print(f"{paths.BUNDLE}: {paths.BUNDLE.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    run(export)
