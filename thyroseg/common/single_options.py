"""A command that refuses an option given twice, where the last one would silently win."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from thyroseg.common.errors import UserError, errors_as_one_line


class SingleOptions(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        with errors_as_one_line():
            for option, count in Counter(given).items():
                if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                    raise UserError(f"{option.opts[0]} is given {count} times; give it once")
        return super().parse_args(ctx, args)
