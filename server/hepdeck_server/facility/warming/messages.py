"""The wire shapes of keeping a dataset warm. Hours are those of the app's clock."""

from pydantic import Field

from hepdeck_model.clusters import Size
from hepdeck_model.shape import Shape, UserInput


class WarmPolicyRequest(UserInput):
    tier: int = Field(ge=0, lt=2**63)
    rate: Size
    """The most bytes a second, on average over whole files, such as 50MB."""
    first_hour: int = Field(0, ge=0, le=23)
    hours: int = Field(24, ge=1, le=24)
    """A file begins to be fetched only within this many hours from `first_hour`."""
    check_hours: float = Field(24, gt=0, le=400 * 24)
    """How often all files are checked for a change at their origins."""


class WarmPolicy(Shape):
    tier: int
    cache: str
    owner: str
    rate: int
    first_hour: int
    hours: int
    check_hours: float
    columns: list[str]
    """The columns that have been found cached since the policy was saved."""
    job: int | None
    """The latest job."""
    problem: str | None


class WarmState(Shape):
    policy: WarmPolicy | None
    time_zone: str
