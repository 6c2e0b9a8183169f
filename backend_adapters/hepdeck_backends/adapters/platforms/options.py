"""The options of the backends that keep a run's objects in a bucket."""

from typing import Annotated

from pydantic import AfterValidator, Field

from hepdeck_model.clusters import ClusterOptions
from hepdeck_model.tiers.bucket import check_bucket_url, check_endpoint

# Each task under way takes a thread of the supervisor.
MAX_WORKERS = 1000

Endpoint = Annotated[str, AfterValidator(check_endpoint)]


class ServerlessOptions(ClusterOptions):
    workers: int = Field(8, ge=0, le=MAX_WORKERS, title="Workers", description="The most tasks to run at once.")
    bucket: Annotated[str, AfterValidator(check_bucket_url)] = Field(
        title="Bucket", description="Such as s3://bucket/prefix, as in the deployment."
    )
    aws_profile: str | None = Field(
        None, title="AWS profile", description="The one that has the keys. Leave empty for the default."
    )
