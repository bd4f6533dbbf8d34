"""What `preprocess` reads."""

from thyroseg.common.frozen import Frozen


class PreprocessSettings(Frozen):
    image_size: int
