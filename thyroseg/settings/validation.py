"""Turns a bad value into one line that names it as the user typed it."""

from collections.abc import Collection

from pydantic import ValidationError

from thyroseg.common.errors import UserError
from thyroseg.common.frozen import Frozen


def require_one_of(key: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UserError(f"{key}={value}: choose from {', '.join(choices)}")


def validated[S: Frozen](
    kind: type[S], content: object, prefix: str, overridden: Collection[str] = ()
) -> S:
    """Names the first bad value by the key that the user typed."""
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        path = [part for part in problem["loc"] if isinstance(part, str)]
        key = typed_as(path[0]) if path and path[0] in overridden else prefix + ".".join(path)
        if problem["type"] == "missing":
            raise UserError(f"params.yaml lacks {key}") from None
        rule = problem["msg"].replace("Input should", "should").replace("Value error, ", "")
        rule = "no such setting" if problem["type"] == "extra_forbidden" else rule
        rule = (
            "should be a list, in square brackets"
            if problem["type"] in ("tuple_type", "list_type")
            else rule
        )
        raise UserError(f"{key or 'params.yaml'}={problem['input']}: {rule}") from None


def typed_as(field: str) -> str:
    """The key in params.yaml that overrides a recipe's field."""
    return field if field == "loss" else f"train.{field}"
