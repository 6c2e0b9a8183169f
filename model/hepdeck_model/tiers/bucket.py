"""An object cache."""

from typing import Literal

from hepdeck_model.shape import UserInput


class BucketSettings(UserInput):
    kind: Literal["bucket"] = "bucket"
    url: str
    """s3://bucket/prefix"""
