"""The backend for AWS Lambda. It imports boto3 only when it connects."""

from dataclasses import replace
from typing import Any

from hepdeck_backends.adapters.aws_lambda.calls import JOURNAL
from hepdeck_backends.adapters.aws_lambda.options import LambdaOptions
from hepdeck_backends.adapters.backend import PlatformBackend
from hepdeck_backends.adapters.platforms.platform import Platform
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_cache.spec import Cache


class LambdaBackend(PlatformBackend[LambdaOptions]):
    title = "AWS Lambda"
    Options = LambdaOptions
    requires = ("boto3", "lambda")

    @classmethod
    def adapt_cache(cls, cache: Cache, options: LambdaOptions) -> Cache:
        """Give each container a journal in /tmp, by default and also in front of a shared cache."""
        return (
            replace(cache, directory=JOURNAL) if not options.cache or (cache.other and not cache.is_on_node) else cache
        )

    @property
    def workers(self) -> int:
        return self.options.workers

    def connect(self, launch: WorkerLaunch) -> Platform[Any]:
        from hepdeck_backends.adapters.aws_lambda.platform import Lambda

        launch = launch.model_copy(update={"reuse_directory": self.site.reuse_directory})
        return Lambda(self.options, launch)
