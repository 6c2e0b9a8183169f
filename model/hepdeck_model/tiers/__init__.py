"""The settings of each kind of cache other than the journal. None holds a secret, since job scripts show them."""

from typing import Annotated

from pydantic import Field

from hepdeck_model.tiers.bucket import BucketSettings
from hepdeck_model.tiers.prefetch import PrefetchSettings
from hepdeck_model.tiers.xcache import XCacheSettings

type TierSettings = Annotated[BucketSettings | PrefetchSettings | XCacheSettings, Field(discriminator="kind")]
