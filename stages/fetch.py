from pathlib import Path

from stages.command import run
from thyroseg.common import paths
from thyroseg.common.atomic import atomic_folder
from thyroseg.data.folder.source import fetch_folder
from thyroseg.data.phantom import generate_phantoms
from thyroseg.data.tn3k import fetch_tn3k
from thyroseg.settings.fetch import FetchSettings


def fetch() -> None:
    """Get and verify the data set."""
    settings = FetchSettings.read(paths.settings_of("fetch"))
    with atomic_folder(paths.RAW) as raw:
        if settings.path:
            manifest = fetch_folder(raw, Path(settings.path), settings.labels)
        elif settings.phantoms:
            manifest = generate_phantoms(raw, settings.phantoms, settings.glands)
        else:
            manifest = fetch_tn3k(raw, settings.glands)
    print(f"{len(manifest.samples)} scans: {manifest.credit}")


if __name__ == "__main__":
    run(fetch)
