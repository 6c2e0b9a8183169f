"""AWS Lambda as the launcher offers it."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from hepdeck_backends.adapters.aws_lambda.calls import JOURNAL
from hepdeck_backends.adapters.backend import PlatformBackend
from hepdeck_backends.adapters.platforms.options import Endpoint, ServerlessOptions
from hepdeck_backends.adapters.platforms.platform import Platform
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_cache.spec import Cache
from hepdeck_model.tiers.bucket import check_region


class LambdaOptions(ServerlessOptions):
    function: str = Field(
        "hepdeck", pattern=r"^[A-Za-z0-9:$._-]{1,170}$", title="Function", description="Its name or ARN."
    )
    region: Annotated[str, AfterValidator(check_region)] | None = Field(
        None, title="Region", description="Leave empty for the one in your AWS settings."
    )
    endpoint: Endpoint | None = Field(None, title="Lambda endpoint", description="Leave empty for the region's own.")


class LambdaBackend(PlatformBackend[LambdaOptions]):
    title = "AWS Lambda"
    Options = LambdaOptions
    needs = ("boto3", "lambda")

    @classmethod
    def fitted(cls, cache: Cache, options: LambdaOptions) -> Cache:
        """Each container has a journal in /tmp, also in front of a shared cache."""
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
