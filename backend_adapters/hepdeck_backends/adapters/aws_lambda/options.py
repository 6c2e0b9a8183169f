"""The options of a cluster on AWS Lambda."""

from typing import Annotated

from pydantic import AfterValidator, Field

from hepdeck_backends.adapters.platforms.options import Endpoint, ServerlessOptions
from hepdeck_model.tiers.bucket import check_region


class LambdaOptions(ServerlessOptions):
    function: str = Field(
        "hepdeck", pattern=r"^[A-Za-z0-9:$._-]{1,170}$", title="Function", description="Its name or ARN."
    )
    region: Annotated[str, AfterValidator(check_region)] | None = Field(
        None, title="Region", description="Leave empty for the one in your AWS settings."
    )
    endpoint: Endpoint | None = Field(None, title="Lambda endpoint", description="Leave empty for the region's own.")
