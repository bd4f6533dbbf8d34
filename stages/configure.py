from pathlib import Path

from stages import paths
from stages.command import run
from thyroseg.config import describe, read_params, resolve
from thyroseg.privacy import require_outside_git


def configure() -> None:
    """Check params.yaml, and write each stage's settings to a file of its own."""
    params = read_params(paths.PARAMS)
    settings = resolve(params)
    if settings.fetch.path:
        require_outside_git(Path(settings.fetch.path))
    print(describe(params, settings))
    for stage, own in settings:
        paths.settings_of(stage).parent.mkdir(parents=True, exist_ok=True)
        own.write(paths.settings_of(stage))


if __name__ == "__main__":
    run(configure)
