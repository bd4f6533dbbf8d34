"""The base of every settings object and stored description."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def as_bytes(self, indent: int | None = 2) -> bytes:
        return self.model_dump_json(indent=indent).encode() + b"\n"

    def write(self, path: Path, indent: int | None = 2) -> None:
        path.write_bytes(self.as_bytes(indent))
