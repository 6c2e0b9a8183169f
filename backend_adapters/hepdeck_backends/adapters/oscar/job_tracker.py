"""Sends a run's OSCAR jobs, reads their messages, and sends again the jobs that are lost."""

import itertools
import logging
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from hepdeck_backends.adapters.oscar import objects
from hepdeck_backends.adapters.oscar.objects import JobMessage
from hepdeck_backends.adapters.oscar.tree import Node
from hepdeck_backends.adapters.platforms.run_folder import RunFolder
from hepdeck_backends.adapters.platforms.sealed_bucket import SignatureError
from hepdeck_model.errors import Error, RunCancelledError, RunError
from hepdeck_model.records import TaskRecord

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_READERS = 16
_MAX_SENDS = 4
_ATTEMPTS = 3


@dataclass
class Submission:
    """One OSCAR job, through all the attempts to run it."""

    role: str
    content: bytes
    name: str = ""
    attempts: int = 0
    sends: int = 0
    due: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)


class JobTracker:
    def __init__(self, folder: RunFolder, resend_seconds: float) -> None:
        self._folder = folder
        self._resend_seconds = resend_seconds
        self._numbers = itertools.count(1)
        self._change = threading.Condition()
        self._now = time.monotonic()
        """When the messages were last read. It stands still while the bucket is unreachable, so no job times out."""
        self._last_seen: dict[str, float] = {}
        self._ended: set[str] = set()
        self._outcomes: dict[str, tuple[TaskRecord, Node]] = {}
        self._producers: dict[str, str] = {}
        self._failure: Error | None = None
        self._is_closed = threading.Event()
        self.status_message: str | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def send(self, submission: Submission) -> None:
        """Send the job if it has not been sent, has not started in time, or has died."""
        with submission.lock:
            is_starting = submission.name not in self._last_seen and self._now < submission.due
            if is_starting or self._is_running(submission.name):
                return
            if not submission.name or submission.name in self._last_seen:
                if submission.attempts == _ATTEMPTS:
                    raise RunError(
                        f"{_ATTEMPTS} OSCAR jobs in turn died. Give the service more memory, or see its logs."
                    )
                submission.name, submission.sends = f"{submission.role}-{next(self._numbers)}", 0
                submission.attempts += 1
            else:
                # Keep the job's name, so that if the earlier event arrives late, only one of the two does the work.
                self.status_message = (
                    f"No OSCAR service has taken a job from {self._folder.bucket.url}/{objects.INPUT} yet."
                )
                if submission.sends == _MAX_SENDS:
                    advice = "Check that the service has that path as its input, and room to start."
                    raise RunError(f"{self.status_message} It was sent {_MAX_SENDS} times. {advice}")
            trigger = f"{objects.INPUT}{self._folder.run}.{submission.name}"
            self._folder.bucket.put(trigger, submission.content)
            self._folder.keep_only_if_leased(trigger)
            submission.due = time.monotonic() + self._resend_seconds * 2**submission.sends
            submission.sends += 1

    def outcome(self, fingerprint: str, submission: Submission) -> tuple[TaskRecord, Node]:
        while not self._wait(lambda: fingerprint in self._outcomes, 0.5 if submission.name else 0):
            self.send(submission)
        return self._outcomes.pop(fingerprint)

    def wait_for_producers(self, fingerprint: str, inputs: list[str]) -> None:
        """Wait until the merge has a result, or until no job that produced one of its inputs is still running."""

        def is_settled() -> bool:
            producers = (self._producers.get(each, "") for each in inputs)
            return fingerprint in self._outcomes or not any(map(self._is_running, producers))

        self._wait(is_settled, None)

    def close(self) -> None:
        self._is_closed.set()
        self._listener.join()

    def _is_running(self, job: str) -> bool:
        return (
            job in self._last_seen
            and job not in self._ended
            and self._now - self._last_seen[job] < self._resend_seconds
        )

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
                        self._read_messages(readers)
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

    def _read_messages(self, readers: ThreadPoolExecutor) -> None:
        names = sorted(self._folder.names(objects.MESSAGES))
        contents = list(readers.map(self._read, names))
        with self._change:
            self._now = time.monotonic()
            for name, message in zip(names, contents, strict=True):
                job = name.split("/")[1]
                if job not in self._last_seen:
                    self.status_message = None
                self._last_seen[job] = self._now
                if message and message.refusal:
                    raise RunError(message.refusal)
                if message and message.node and message.record:
                    self._outcomes[message.node.fingerprint] = (message.record, message.node)
                    self._producers[message.node.fingerprint] = job
                elif message:
                    self._ended.add(job)
            self._change.notify_all()
        self._folder.delete(names)

    def _read(self, name: str) -> JobMessage | None:
        return None if name.endswith(objects.ALIVE) else pickle.loads(self._folder.get(name))
