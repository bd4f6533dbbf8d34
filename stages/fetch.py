from stages.command import run
from thyroseg.common import paths
from thyroseg.common.atomic import atomic_folder
from thyroseg.data.fetching import fetch_data
from thyroseg.settings.fetch import FetchSettings


def fetch() -> None:
    """Get and verify the data set."""
    settings = FetchSettings.read(paths.settings_of("fetch"))
    with atomic_folder(paths.RAW) as raw:
        manifest = fetch_data(settings, raw)
    print(f"{len(manifest.samples)} scans: {manifest.credit}")


if __name__ == "__main__":
    run(fetch)
