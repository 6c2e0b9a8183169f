"""The backend for OSCAR. It imports boto3 only when it connects."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from hepdeck_backends.adapters.backend import PlatformBackend
from hepdeck_backends.adapters.oscar.options import OscarOptions
from hepdeck_backends.adapters.platforms.platform import Platform
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_cache.spec import Cache
from hepdeck_model.errors import ClusterError


class OscarBackend(PlatformBackend[OscarOptions]):
    title = "OSCAR"
    Options = OscarOptions
    requires = ("boto3", "oscar")

    @classmethod
    def adapt_cache(cls, cache: Cache, options: OscarOptions) -> Cache:
        """Use no journal unless the user names one, since a job's disk is gone when the job ends."""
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
