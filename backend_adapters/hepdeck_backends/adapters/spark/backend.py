"""The backend for Spark, on this host or under a master. It imports pyspark only when it connects."""

import os
import shutil
from typing import Any

from hepdeck_backends.adapters.backend import PlatformBackend
from hepdeck_backends.adapters.platforms.platform import Platform
from hepdeck_backends.adapters.spark.options import SparkOptions
from hepdeck_backends.state.launch import WorkerLaunch


class SparkBackend(PlatformBackend[SparkOptions]):
    title = "Spark"
    Options = SparkOptions
    requires = ("pyspark", "spark")

    @classmethod
    def unavailable(cls) -> str | None:
        has_java = os.environ.get("JAVA_HOME") or shutil.which("java")
        return super().unavailable() or (None if has_java else "It needs Java 17 or later, on PATH or in JAVA_HOME.")

    @property
    def shares_disks(self) -> bool:
        return self.options.is_local

    @property
    def workers(self) -> int:
        return self.options.cores

    def connect(self, launch: WorkerLaunch) -> Platform[Any]:
        from hepdeck_backends.adapters.spark.context import start_context
        from hepdeck_backends.adapters.spark.driver import Driver

        return Driver(start_context(self.options, self.site, self.files.name), self.options, launch)
