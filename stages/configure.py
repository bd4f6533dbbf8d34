from pathlib import Path

from stages.command import run
from thyroseg.common import paths
from thyroseg.data.unwatched import describe_unwatched_files
from thyroseg.project.requirements import require_outside_git, require_pinned_version
from thyroseg.project.stage_inputs import stage_inputs
from thyroseg.settings.params import read_params
from thyroseg.settings.resolve import require_runnable, resolve
from thyroseg.settings.summary import describe


def configure() -> None:
    """Check params.yaml, and write down each stage's settings and code for DVC to watch."""
    require_pinned_version()
    params = read_params(paths.PARAMS)
    settings = resolve(params)
    require_runnable(settings)
    if settings.fetch.path:
        require_outside_git(Path(settings.fetch.path))
    print(describe(params, settings))
    for path, content in stage_inputs(settings).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    paths.LINKS.write_text(describe_unwatched_files(settings.fetch))


if __name__ == "__main__":
    run(configure)
