import os
import re
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "HF_HUB_OFFLINE": "1",
    # A run would take its healthy scans from these.
    "HEALTHY_PATH": "",
    "TN3K_PATH": "",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def run(project, command, *more, succeeds=True, env=None):
    result = subprocess.run(
        [*command.split(), *map(str, more)],
        cwd=project,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | ENVIRONMENT | (env or {}),
        start_new_session=True,
    )
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


def stages_run(output):
    return re.findall(r"Running stage '(\w+)'", output)
