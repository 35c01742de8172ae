"""What a method asks of the machine for one job."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from spotcube.options import Options

_MEGABYTES = {"MB": 1, "GB": 2**10, "TB": 2**20}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def megabytes(text: str) -> int:
    return _amount(text, _MEGABYTES, "an amount such as 16GB")


def seconds(text: str) -> int:
    return _amount(text, _SECONDS, "a time such as 90m, 12h or 2d")


def _amount(text: str, units: dict[str, int], example: str) -> int:
    """As Nextflow writes it."""
    if not (found := re.fullmatch(rf"([1-9]\d{{0,8}}(?:\.\d+)?)[. ]?({'|'.join(units)})", text)):
        raise ValueError(f"expected {example}; got '{text}'.")
    return round(float(found[1]) * units[found[2]])


Memory = Annotated[str, AfterValidator(lambda text: megabytes(text) and text)]
Time = Annotated[str, AfterValidator(lambda text: seconds(text) and text)]


class Resources(Options):
    cpus: int = Field(1, ge=1, le=4096)
    memory: Memory | None = None
    time: Time | None = None


# A neural network gains from several threads, and may need days without a GPU.
TRAINING = Resources(cpus=4, memory="4GB", time="3d")
