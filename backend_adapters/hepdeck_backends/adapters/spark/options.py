"""The options of a cluster on Spark, and the Spark settings that users may not change."""

import os
import re
import shlex
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hepdeck_backends.adapters.local import MAX_LOCAL_WORKERS
from hepdeck_model.clusters import ClusterOptions

_LOCAL = re.compile(r"local(?:\[(\d{1,4}|\*)\])?", re.ASCII)
_HOSTS = r"[\w.\[\]:-]+:\d{1,5}"
_REMOTE = re.compile(rf"spark://{_HOSTS}(,{_HOSTS})*|k8s://(https?://)?[\w.\[\]:-]+|yarn", re.ASCII)
# The settings that Spark itself hides in its logs, except those that only name a file.
_SECRET = re.compile(r"(?i)(secret|password|token|access[.]?key)(?!.*file$)")
FIXED = {
    "spark.speculation": "false",  # a second attempt would take a core that another task has been given
    "spark.dynamicAllocation.enabled": "false",  # Spark sees no backlog, since it gets a task only for a free core
    "spark.python.worker.reuse": "true",
}


def _as_text(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return shlex.join(f"{key}={str(each).lower() if isinstance(each, bool) else each}" for key, each in value.items())


class SparkOptions(ClusterOptions):
    master: str | None = Field(
        None, title="Master", description="Such as spark://head:7077 or yarn. Leave empty for Spark on this host."
    )
    workers: int = Field(2, ge=1, le=1000, title="Workers", description="Cores, on all executors together.")
    conf: Annotated[str, BeforeValidator(_as_text)] = Field(
        "", title="Spark settings", description="Such as spark.executor.memory=2g spark.executor.cores=4."
    )

    @field_validator("master")
    @classmethod
    def _is_master(cls, text: str | None) -> str | None:
        if text and not (_LOCAL.fullmatch(text) or _REMOTE.fullmatch(text)):
            raise ValueError("write local[N], spark://host:port, k8s://host:port or yarn")
        return text or None

    @field_validator("conf")
    @classmethod
    def _has_settings(cls, text: str) -> str:
        for key, value in _settings(text).items():
            if _SECRET.search(key):
                raise ValueError(f"options are stored and shown, so {key} belongs in Spark's spark-defaults.conf")
            if key == "spark.master" or FIXED.get(key, value) != value:
                raise ValueError(f"hepdeck sets {key} itself")
        return text

    @model_validator(mode="after")
    def _fits_this_host(self) -> Self:
        if self.is_local and not 0 < self.cores <= MAX_LOCAL_WORKERS:
            raise ValueError(f"Spark on this host takes 1 to {MAX_LOCAL_WORKERS} workers, not {self.cores}.")
        return self

    @property
    def settings(self) -> dict[str, str]:
        return _settings(self.conf)

    @property
    def is_local(self) -> bool:
        return bool(_LOCAL.fullmatch(self.master or "local"))

    @property
    def cores(self) -> int:
        """The number of cores: the N of a master local[N], or else `workers`."""
        count = local[1] if (local := _LOCAL.fullmatch(self.master or "")) else None
        return len(os.sched_getaffinity(0)) if count == "*" else int(count or self.workers)


def _settings(text: str) -> dict[str, str]:
    pairs = [word.partition("=") for word in shlex.split(text)]
    if not all(key.startswith("spark.") and equals for key, equals, _ in pairs):
        raise ValueError("write spark.name=value, with spaces between settings, and quotes around a value with spaces")
    return {key: value for key, _, value in pairs}
