"""A site's XCache."""

from typing import Literal

from hepdeck_model.shape import UserInput


class XCacheSettings(UserInput):
    kind: Literal["xcache"] = "xcache"
    url: str
    """root://host:port"""
