"""All that it takes to build one network."""

from thyroseg.common.frozen import Frozen


class NetworkSettings(Frozen):
    name: str
    builder: str
    image_size: int
    channels: int
    pretrained: bool
    encoder: str | None
    switches: dict[str, bool]
    drop_path: float = 0
