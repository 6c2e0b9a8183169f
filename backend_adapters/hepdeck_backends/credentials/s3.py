"""Finds the keys for an object cache, together with the endpoint that they are for."""

from collections.abc import Mapping

from hepdeck_backends.credentials.credential import Credential
from hepdeck_cache.bucket import access
from hepdeck_model.errors import CacheError
from hepdeck_model.tiers.bucket import BucketSettings


def find(environment: Mapping[str, str], bucket: BucketSettings) -> Credential | None:
    try:
        found = access.find(bucket, environment)
    except access.NoKeysError:
        return None
    except CacheError as error:
        return Credential(bucket.url, problem=str(error))
    return Credential(found.place, found.content, found.expires)
