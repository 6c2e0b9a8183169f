"""The options of a cluster on OSCAR."""

from typing import Literal

from pydantic import Field

from hepdeck_backends.adapters.file_option import FileOption
from hepdeck_backends.adapters.platforms.options import Endpoint, ServerlessOptions


class OscarOptions(ServerlessOptions):
    endpoint: Endpoint | None = Field(
        None, title="MinIO endpoint", description="OSCAR's. Leave empty for the one in your AWS settings."
    )
    key_file: FileOption = Field(
        "~/.config/hepdeck/oscar.key",
        validate_default=True,
        title="Signing key file",
        description="It holds the service's HEPDECK_SIGNING_KEY.",
    )
    reduction: Literal["uncoordinated", "coordinated"] = Field(
        "uncoordinated", title="Reduction", description="Whether the mappers merge, or one service does."
    )
    resend_seconds: float = Field(
        60,
        ge=2,
        le=3600,
        title="Send a job again after (seconds)",
        description="If it has not started, or falls silent.",
    )
