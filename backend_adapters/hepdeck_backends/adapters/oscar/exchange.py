"""A run's talk with its jobs: sends them, hears their news, and sends again those that are lost."""

import itertools
import logging
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from hepdeck_backends.adapters.oscar import objects
from hepdeck_backends.adapters.oscar.objects import News
from hepdeck_backends.adapters.oscar.tree import Node
from hepdeck_backends.adapters.platforms.run_folder import Folder
from hepdeck_backends.adapters.platforms.sealed_bucket import SignatureError
from hepdeck_model.errors import Error, RunCancelledError, RunError
from hepdeck_model.records import TaskRecord

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_READERS = 16
_SENDINGS = 4
_ATTEMPTS = 3


@dataclass
class Posting:
    """One job, through all its attempts."""

    service: str
    content: bytes
    name: str = ""
    attempts: int = 0
    sendings: int = 0
    due: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Exchange:
    def __init__(self, folder: Folder, patience: float) -> None:
        self._folder = folder
        self._patience = patience
        self._numbers = itertools.count(1)
        self._change = threading.Condition()
        self._now = time.monotonic()
        """When the news was last read. While the store is away, no job counts as silent."""
        self._heard: dict[str, float] = {}
        self._ended: set[str] = set()
        self._outcomes: dict[str, tuple[TaskRecord, Node]] = {}
        self._makers: dict[str, str] = {}
        self._failure: Error | None = None
        self._is_closed = threading.Event()
        self.remark: str | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def send(self, posting: Posting) -> None:
        """If it has not been sent, has not started in time, or has died."""
        with posting.lock:
            if self._is_at_work(posting.name) or (posting.name not in self._heard and self._now < posting.due):
                return
            if not posting.name or posting.name in self._heard:
                if posting.attempts == _ATTEMPTS:
                    raise RunError(
                        f"{_ATTEMPTS} OSCAR jobs in turn died. Give the service more memory, or see its logs."
                    )
                posting.name, posting.sendings = f"job-{next(self._numbers)}", 0
                posting.attempts += 1
            else:
                # Under the same name, so that of a late event and this one, only the first does the work.
                self.remark = f"No OSCAR service has taken a job from {self._folder.vault.url}/{posting.service} yet."
                if posting.sendings == _SENDINGS:
                    advice = "Check that the service has that path as its input, and room to start."
                    raise RunError(f"{self.remark} It was sent {_SENDINGS} times. {advice}")
            trigger = f"{posting.service}{self._folder.run}.{posting.name}"
            self._folder.vault.put(trigger, posting.content)
            self._folder.keep_only_if_leased(trigger)
            posting.due = time.monotonic() + self._patience * 2**posting.sendings
            posting.sendings += 1

    def outcome(self, basis: str, posting: Posting) -> tuple[TaskRecord, Node]:
        while not self._wait(lambda: basis in self._outcomes, 0.5 if posting.name else 0):
            self.send(posting)
        return self._outcomes.pop(basis)

    def await_makers(self, basis: str, inputs: list[str]) -> None:
        """For as long as a job that has made one of the inputs may yet merge them."""

        def is_settled() -> bool:
            return basis in self._outcomes or not any(self._is_at_work(self._makers.get(each, "")) for each in inputs)

        self._wait(is_settled, None)

    def close(self) -> None:
        self._is_closed.set()
        self._listener.join()

    def _is_at_work(self, job: str) -> bool:
        return job in self._heard and job not in self._ended and self._now - self._heard[job] < self._patience

    def _wait(self, is_met: Callable[[], bool], seconds: float | None) -> bool:
        with self._change:
            self._change.wait_for(lambda: self._failure or is_met(), seconds)
            if self._failure:
                raise type(self._failure)(*self._failure.args)
            return is_met()

    def _listen(self) -> None:
        failure: Error = RunCancelledError("The run has ended.")
        renewed = time.monotonic()
        try:
            with ThreadPoolExecutor(_READERS) as readers:
                while not self._is_closed.wait(_POLL_SECONDS):
                    try:
                        if time.monotonic() - renewed > objects.LEASE_SECONDS:
                            self._folder.renew_lease()
                            renewed = time.monotonic()
                        self._read_news(readers)
                    except Error as error:
                        if (
                            isinstance(error, SignatureError | RunError)
                            or time.monotonic() - renewed > objects.STALE_SECONDS
                        ):
                            raise
                        logger.warning("%s", error)
        except Exception as error:
            failure = RunError(str(error) if isinstance(error, Error) else repr(error))
        with self._change:
            self._failure = failure
            self._change.notify_all()

    def _read_news(self, readers: ThreadPoolExecutor) -> None:
        names = sorted(self._folder.names(objects.NEWS))
        contents = list(readers.map(self._read, names))
        with self._change:
            self._now = time.monotonic()
            for name, news in zip(names, contents, strict=True):
                job = name.split("/")[1]
                if job not in self._heard:
                    self.remark = None
                self._heard[job] = self._now
                if news and news.refusal:
                    raise RunError(news.refusal)
                if news and news.node and news.record:
                    self._outcomes[news.node.basis], self._makers[news.node.basis] = (news.record, news.node), job
                elif news:
                    self._ended.add(job)
            self._change.notify_all()
        self._folder.delete(names)

    def _read(self, name: str) -> News | None:
        return None if name.endswith(objects.ALIVE) else pickle.loads(self._folder.get(name))
