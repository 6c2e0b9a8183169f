"""What the supervisor asks of a place to run. A new one is a module, and a line in `registry`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from distributed import Scheduler

from hepdeck_backends.directory import ClusterDirectory
from hepdeck_backends.launch import WorkerLaunch
from hepdeck_model.clusters import ClusterOptions


@dataclass(frozen=True)
class Trouble:
    """Why workers are missing."""

    message: str
    given_up: bool


class Backend(ABC):
    title: ClassVar[str]
    Options: ClassVar[type[ClusterOptions]]

    def __init__(self, scheduler: Scheduler, directory: ClusterDirectory, launch: WorkerLaunch) -> None:
        self.scheduler = scheduler
        self.directory = directory
        self.launch = launch
        self.trouble: Trouble | None = None

    @abstractmethod
    async def scale(self, workers: int) -> None:
        """Aim for this many workers from now on, and try again if it had given up."""

    @abstractmethod
    async def poll(self, ready: set[str]) -> None:
        """Called every second with the names of the ready workers: replace those that died, and set `trouble`."""

    @abstractmethod
    async def close(self) -> None:
        """Leave no worker behind."""
