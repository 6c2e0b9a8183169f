"""The settings of each kind of tier other than the journal. They hold no secrets, since job scripts show them.

A new kind is a module here and a member of `TierSettings`, which also gives it its table in the site configuration.
"""

from typing import Annotated, get_args

from pydantic import Field

from hepdeck_model.shape import UserInput
from hepdeck_model.tiers.bucket import BucketSettings
from hepdeck_model.tiers.columns import ColumnsSettings
from hepdeck_model.tiers.prefetch import PrefetchSettings
from hepdeck_model.tiers.xcache import XCacheSettings

type TierSettings = Annotated[
    BucketSettings | ColumnsSettings | PrefetchSettings | XCacheSettings, Field(discriminator="kind")
]

SETTINGS_BY_KIND: dict[str, type[UserInput]] = {
    settings.model_fields["kind"].default: settings for settings in get_args(get_args(TierSettings.__value__)[0])
}
