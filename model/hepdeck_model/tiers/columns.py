"""The settings of a store of columns that a group shares."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from hepdeck_model.clusters import Size
from hepdeck_model.shape import UserInput
from hepdeck_model.text.sizes import parse_size
from hepdeck_model.tiers.bucket import BucketSettings, check_bucket_url, check_endpoint, check_region


def _check_location(location: str) -> str:
    if location.startswith("s3://"):
        return check_bucket_url(location)
    if not location.startswith("/") or "{" in location:
        raise ValueError("give a directory that starts with / and has no placeholder, or s3://bucket/prefix")
    return location.rstrip("/")


class ColumnsSettings(UserInput):
    kind: Literal["columns"] = "columns"
    location: Annotated[str, AfterValidator(_check_location)]
    """A directory that all workers reach, or s3://bucket/prefix."""
    group: str | None = None
    """The Unix group that shares the directory. A directory that exists has its own."""
    endpoint: Annotated[str, AfterValidator(check_endpoint)] | None = None
    region: Annotated[str, AfterValidator(check_region)] | None = None
    limit: Size | None = None
    """The high watermark. It is kept in the store, and holds for all its users."""
    low_watermark: Size | None = None

    @property
    def bucket(self) -> BucketSettings | None:
        is_bucket = self.location.startswith("s3://")
        return BucketSettings(url=self.location, endpoint=self.endpoint, region=self.region) if is_bucket else None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.low_watermark and not (self.limit and parse_size(self.low_watermark) < parse_size(self.limit)):
            raise ValueError("low_watermark needs a limit above it")
        if self.group if self.bucket else self.endpoint or self.region:
            raise ValueError("group belongs to a directory, and endpoint and region to a bucket")
        return self
