"""All that it takes to build one network, and to export it."""

from pydantic import StrictBool

from thyroseg.frozen import Frozen


class NetworkSettings(Frozen):
    name: str
    builder: str
    image_size: int
    channels: int
    pretrained: bool
    encoder: str | None
    switches: dict[str, bool]
    drop_path: float = 0


class ExportSettings(Frozen):
    quantise: StrictBool = False
