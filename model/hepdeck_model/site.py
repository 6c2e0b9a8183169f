"""What a site decides about a cluster, and a user cannot."""

from pydantic import Field

from hepdeck_model.shape import UserInput


class SiteSettings(UserInput):
    setup: str = ""
    """Bash that runs in each job before its workers start, such as sourcing an LCG view."""
    wrapper: list[str] = Field(default_factory=list)
    """A command that the job's workers run under, such as ["apptainer", "exec", "image.sif"]."""
    python: str | None = None
    """The workers' Python. By default the supervisor's own, or `python` on PATH if there is a setup or a wrapper."""
    directives: list[str] = Field(default_factory=list)
    """Further lines for the batch system, as they are."""
    interface: str | None = None
    """The network interface that the scheduler listens on. By default, that of its host's name."""
    ports: tuple[int, int] | None = None
    """The first and last port that the scheduler may take. By default, any."""
    contact_address: str | None = None
    """The host name at which workers reach the scheduler, where that is not the address that it listens on."""
    worker_interface: str | None = None
    """The interface that workers listen on. By default, the one through which they reach the scheduler."""
    poll_seconds: float = Field(3, ge=1, le=600)
    """How often the batch system is asked while workers are missing."""
    shrink_seconds: float = Field(120, ge=1)
    """How long an adaptive cluster keeps workers that have no work."""
