"""OSCAR as the launcher offers it."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from hepdeck_backends.adapters.backend import PlatformBackend
from hepdeck_backends.adapters.file_option import FileOption
from hepdeck_backends.adapters.platforms.options import Endpoint, ServerlessOptions
from hepdeck_backends.adapters.platforms.platform import Platform
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_cache.spec import Cache
from hepdeck_model.errors import ClusterError


class OscarOptions(ServerlessOptions):
    endpoint: Endpoint | None = Field(
        None, title="MinIO endpoint", description="OSCAR's. Leave empty for the one in your AWS settings."
    )
    key_file: FileOption = Field(
        "~/.config/hepdeck/oscar.key",
        validate_default=True,
        title="Signing key file",
        description="It holds the services' HEPDECK_SIGNING_KEY.",
    )
    reduction: Literal["uncoordinated", "coordinated"] = Field(
        "uncoordinated", title="Reduction", description="Whether the mappers merge, or one service does."
    )
    resend_seconds: float = Field(
        60,
        ge=2,
        le=3600,
        title="Send a job again after (seconds)",
        description="If it has not started, or falls silent.",
    )


class OscarBackend(PlatformBackend[OscarOptions]):
    title = "OSCAR"
    Options = OscarOptions
    needs = ("boto3", "oscar")

    @classmethod
    def fitted(cls, cache: Cache, options: OscarOptions) -> Cache:
        """A job's disk ends with it, so there is no journal unless one is named."""
        return cache if options.cache else replace(cache, directory=None)

    @property
    def workers(self) -> int:
        return self.options.workers

    def connect(self, launch: WorkerLaunch) -> Platform[Any]:
        from hepdeck_backends.adapters.oscar.objects import signing_key
        from hepdeck_backends.adapters.oscar.platform import Oscar

        try:
            key = signing_key(Path(self.options.key_file or "").read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise ClusterError(f"Cannot read the signing key in {self.options.key_file}: {why}.") from None
        return Oscar(self.options, launch.model_copy(update={"reuse_directory": self.site.reuse_directory}), key)
