from pathlib import Path

from stages.command import run
from thyroseg import paths
from thyroseg.config import describe, read_params, require_runnable, resolve
from thyroseg.links import state_behind_links
from thyroseg.privacy import require_outside_git


def configure() -> None:
    """Check params.yaml, and write each stage's settings to a file of its own."""
    params = read_params(paths.PARAMS)
    settings = resolve(params)
    require_runnable(settings)
    folder = Path(settings.fetch.path) if settings.fetch.path else None
    if folder:
        require_outside_git(folder)
    print(describe(params, settings))
    paths.LINKS.parent.mkdir(parents=True, exist_ok=True)
    paths.LINKS.write_text(state_behind_links(folder) if folder else "no folder")
    for stage, own in settings:
        own.write(paths.settings_of(stage))


if __name__ == "__main__":
    run(configure)
