"""Runs a stage as a Typer command."""

from collections.abc import Callable

import typer

from thyroseg.common.errors import errors_as_one_line


def run(stage: Callable[[], None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

    @app.command(help=stage.__doc__)
    def command() -> None:
        with errors_as_one_line():
            stage()

    app()
