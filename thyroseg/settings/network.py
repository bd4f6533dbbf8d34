"""All that it takes to build one network."""

from pydantic import JsonValue

from thyroseg.common.frozen import Frozen
from thyroseg.common.own_code import own_module


class NetworkSettings(Frozen):
    name: str
    builder: str
    image_size: int
    channels: int
    pretrained: bool
    encoder: str | None
    switches: dict[str, bool]
    drop_path: float = 0
    own_options: dict[str, JsonValue] | None = None
    """Of a project's own model, and None for a built-in one."""

    @property
    def module(self) -> str:
        is_built_in = self.own_options is None
        return f"thyroseg.networks.{self.name}" if is_built_in else own_module(self.name)
