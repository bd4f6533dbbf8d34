"""What `export` reads."""

from pydantic import StrictBool

from thyroseg.common.frozen import Frozen


class ExportSettings(Frozen):
    quantise: StrictBool
