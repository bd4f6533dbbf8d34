from pathlib import Path

from stages.command import run
from thyroseg import paths
from thyroseg.atomic import atomic_folder
from thyroseg.sources.folder.source import fetch_folder
from thyroseg.sources.phantom import generate_phantoms
from thyroseg.sources.settings import FetchSettings
from thyroseg.sources.tn3k import fetch_tn3k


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
