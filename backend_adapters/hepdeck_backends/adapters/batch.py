"""The options that all batch systems share. Their text is checked to be one plain word, so it needs no quoting."""

import math
import re
from typing import Annotated

from pydantic import AfterValidator, Field

from hepdeck_backends.adapters.backend import JobBackend
from hepdeck_model.clusters import ScalableOptions, Size
from hepdeck_model.text.durations import parse_duration
from hepdeck_model.text.sizes import parse_size


def _name(text: str | None) -> str | None:
    if text and not re.fullmatch(r"\w[\w.,+@-]*", text, re.ASCII):
        raise ValueError("use only letters, digits and _ . , + @ -, starting with a letter or digit")
    return text or None


def _duration(text: str) -> str:
    parse_duration(text)
    return text


Name = Annotated[str | None, AfterValidator(_name)]
Duration = Annotated[str, AfterValidator(_duration)]
ShipEnvironment = Annotated[
    bool, Field(title="Send my environment", description="For nodes that cannot see your conda environment.")
]


def seconds(duration: str) -> int:
    return math.ceil(parse_duration(duration).total_seconds())


def mebibytes(size: str) -> int:
    """Return the size in MiB, rounded up so that an allocation is never smaller than the size."""
    return math.ceil(parse_size(size) / 2**20)


class BatchOptions(ScalableOptions):
    workers_per_job: int = Field(
        1, ge=1, le=1024, title="Workers per job", description="They share one start of ROOT. Small jobs start sooner."
    )
    memory: Size = Field("2GB", title="Memory per worker", description="Such as 2GB or 4GiB.")
    walltime: Duration = Field(
        "1h", title="Walltime", description="Such as 90m or 8h. Jobs are renewed before they reach it."
    )
    ship_environment: ShipEnvironment = False


class BatchBackend[O: BatchOptions](JobBackend[O]):
    stores_on_node_scratch = True

    @property
    def walltime_seconds(self) -> int:
        return seconds(self.options.walltime)

    @property
    def ships_environment(self) -> bool:
        return self.options.ship_environment

    @property
    def workers_per_job(self) -> int:
        return self.options.workers_per_job

    @property
    def worker_memory(self) -> int:
        return parse_size(self.options.memory)
