"""Runs a stage as a Typer command."""

from collections.abc import Callable

import typer

from thyroseg import __version__
from thyroseg.errors import UserError, errors_as_one_line
from thyroseg.project import PIN


def run(stage: Callable[[], None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

    @app.command(help=stage.__doc__)
    def command() -> None:
        with errors_as_one_line():
            if PIN.exists() and (pinned := PIN.read_text().strip()) != __version__:
                raise UserError(
                    f"{PIN} says {pinned}, but thyroseg {__version__} is installed; "
                    f"write {__version__} there to rerun the pipeline with it"
                )
            stage()

    app()
