"""Opens a boto3 session with the user's keys for AWS or MinIO."""

from typing import Any

import boto3
from botocore.exceptions import BotoCoreError

from hepdeck_model.errors import ClusterError


def session(profile: str | None, region: str | None = None) -> Any:
    try:
        found = boto3.Session(profile_name=profile, region_name=region)
        keys = found.get_credentials()
    except BotoCoreError as error:
        raise ClusterError(f"Cannot use the AWS settings: {error}") from None
    if keys is None:
        raise ClusterError(
            "There are no AWS keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give aws_profile."
        )
    return found
