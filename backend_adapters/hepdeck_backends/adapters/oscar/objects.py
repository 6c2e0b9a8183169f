"""What a run and its service write into the bucket, all sealed with the signing key.

map/RUN.ROLE-NUMBER            a Job; its appearance starts a mapper or the reducer
runs/RUN/lease                 renewed while the run goes on
runs/RUN/functions             its Functions
runs/RUN/claims/NAME           the job that creates one does that task or merge, and any other skips it
runs/RUN/orders/RESULT         a Job for the reducer that is running
runs/RUN/results/SPAN/RESULT   a Result, named by its fingerprint
runs/RUN/news/JOB/NUMBER       a JobMessage, or a heartbeat if the name ends in ALIVE; removed once read
"""

from dataclasses import dataclass, field

from hepdeck_backends.adapters.oscar.tree import Node, Span
from hepdeck_backends.credentials.files import Contents
from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_engine.tasks import Plan, Task
from hepdeck_model.errors import ClusterError
from hepdeck_model.records import TaskRecord

INPUT = "map/"
"""The service's input folder. OSCAR gives a bucket to one service only, and to one input of that."""
MAPPER, REDUCER = "mapper", "reducer"
FUNCTIONS, CLAIMS, ORDERS, RESULTS, MESSAGES = "functions", "claims/", "orders/", "results/", "news/"
ALIVE = "alive"

LEASE_SECONDS = 5
"""How often the supervisor renews a run's lease."""
STALE_SECONDS = 60
"""A lease that has not been renewed for this long belongs to a supervisor that has died."""

_SHORTEST_KEY = 32


@dataclass(frozen=True)
class Functions:
    plan: Plan
    launch: WorkerLaunch
    mappers_merge: bool
    heartbeat_seconds: float


@dataclass(frozen=True)
class Job:
    task: Task
    fingerprint: str
    inputs: tuple[Node, ...] = ()
    credentials: Contents = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Result:
    node: Node
    record: TaskRecord
    partial: bytes


@dataclass(frozen=True)
class JobMessage:
    """A job's message to the supervisor. OSCAR ignores a script's exit code, so a job reports its end this way."""

    node: Node | None = None
    record: TaskRecord | None = None
    """`node` and `record` report a task's result or failure. A message without them says that the job has ended."""
    refusal: str | None = None
    """Why the service cannot work for this run."""


def results_in(span: Span | None) -> str:
    return f"{RESULTS}{span.name if span else 'other'}/"


def result_name(node: Node) -> str:
    return results_in(node.span) + node.fingerprint


def signing_key(text: str) -> bytes:
    if len(key := text.strip()) < _SHORTEST_KEY:
        raise ClusterError(f"The signing key has fewer than {_SHORTEST_KEY} characters. Make one: openssl rand -hex 32")
    return key.encode()
