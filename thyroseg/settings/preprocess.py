"""What `preprocess` reads."""

from thyroseg.common.frozen import Frozen


class PreprocessSettings(Frozen):
    image_size: int
    boxed: bool = False
    """Whether a sample is one nodule with its surroundings, and not a whole scan."""
