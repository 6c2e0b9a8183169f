"""The wire shapes of callers, sessions, paging and the audit log."""

from typing import Literal

from pydantic import Field

from hepdeck_model.shape import Shape, UserInput

MAX_PAGE = 1000
MAX_AUDITED_FILES = 1000

type Role = Literal["user", "admin", "agent", "cluster"]


class Paging(UserInput):
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(100, ge=1, le=MAX_PAGE)


class Caller(Shape):
    name: str
    role: Role
    groups: list[str] = Field(default_factory=list)
    tag: str | None = None
    """The cluster's tag, if the caller is a cluster. `name` is then the cluster's owner."""

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"


class Me(Shape):
    caller: Caller | None
    """null until the caller has signed in."""
    hub: bool
    """Whether JupyterHub signs people in. If not, a token does."""
    hub_url: str | None
    """The prefix of the Hub's pages, such as home and logout."""


class SignIn(UserInput):
    token: str = Field(min_length=1, max_length=200)


class Health(Shape):
    version: str


class AuditQuery(Paging):
    search: str = Field("", max_length=200)


class AuditEntry(Shape):
    id: int
    time: float
    actor: str
    action: str
    subject: str
    detail: str
    job: int | None
    files: list[str]
    """The first 1,000 files that the change has touched."""
    file_count: int


class AuditPage(Shape):
    entries: list[AuditEntry]
    """The newest first."""
    total: int
