"""The settings of an object cache."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hepdeck_model.clusters import Size
from hepdeck_model.shape import UserInput
from hepdeck_model.text.sizes import parse_size

# No message here quotes its input, which may hold keys.

_BUCKET = re.compile(r"[A-Za-z0-9{][A-Za-z0-9._{}-]{1,254}")
_ENDPOINT = re.compile(r"(?i)https?://(\[[0-9a-f:.]+\]|[a-z0-9._{}-]+)(:[0-9]{1,5})?(/[a-z0-9._~/-]*)?")
_LONGEST_PREFIX = 800
"""In bytes. A whole S3 key has at most 1,024."""


def check_endpoint(endpoint: str) -> str:
    if not _ENDPOINT.fullmatch(endpoint):
        raise ValueError("give a URL such as https://s3.example.org, without keys or a query")
    return endpoint.rstrip("/")


def check_region(region: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,64}", region):
        raise ValueError("give a name such as us-east-1")
    return region


def check_bucket_url(url: str) -> str:
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    if "@" in bucket or ":" in bucket or "?" in url:
        raise ValueError(
            "give only s3://bucket/prefix. The endpoint goes in AWS_ENDPOINT_URL, "
            "and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )
    if not url.startswith("s3://") or not _BUCKET.fullmatch(bucket):
        raise ValueError("give s3://bucket/prefix, with only letters, digits, '.', '_' and '-' in the bucket's name")
    parts = [part for part in prefix.split("/") if part]
    if not prefix.isprintable() or {".", ".."} & {part.strip() for part in parts}:
        raise ValueError("the prefix cannot hold control characters, or a part that is '.' or '..'")
    if len(prefix.encode()) > _LONGEST_PREFIX:
        raise ValueError(f"the prefix is longer than {_LONGEST_PREFIX} bytes")
    return "/".join([f"s3://{bucket}", *parts])


class BucketSettings(UserInput):
    kind: Literal["bucket"] = "bucket"
    url: Annotated[str, AfterValidator(check_bucket_url)]
    """s3://bucket/prefix"""
    endpoint: Annotated[str, AfterValidator(check_endpoint)] | None = None
    """The S3 endpoint. By default, the one in the user's AWS variables or files."""
    region: Annotated[str, AfterValidator(check_region)] | None = None
    profile: str | None = None
    """The profile in the user's AWS files that has the keys. It takes precedence over keys in variables."""
    limit: Size | None = None
    """The high watermark. It is stored in the bucket, and holds for all its users."""
    low_watermark: Size | None = None
    """Eviction stops here. By default, nine tenths of the limit."""
    timeout_seconds: float = Field(5, ge=0.1, le=600)
    """How long a read waits for the store before it turns to the origin."""

    @model_validator(mode="after")
    def _has_watermarks_in_order(self) -> Self:
        if self.low_watermark and not (self.limit and parse_size(self.low_watermark) < parse_size(self.limit)):
            raise ValueError("low_watermark needs a limit above it")
        return self
