"""Runs that go on without the kernel that has submitted them."""

import pickle
import sys
import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from hepdeck import _progress
from hepdeck_backends.startup import lifecycle
from hepdeck_backends.state import submitted_runs
from hepdeck_backends.state.submitted_runs import SubmittedRun
from hepdeck_model.errors import InputError, RunError
from hepdeck_model.records import RunRecord

if TYPE_CHECKING:
    from hepdeck_engine.rdf.kernel.frames import Frames


def submit(cluster: str, name: str, results: Any, frames: Callable[[], "Frames"]) -> None:
    files = SubmittedRun(name)
    if results is None and files.record().state == "done":
        raise InputError(f"The run {name!r} is done. hepdeck.collect({name!r}) gives its results.")
    with files.claimed() as lock:
        if results is not None:
            from hepdeck_engine.rdf.kernel.submitted.submission import Submission

            submission, hand_over = Submission.of(frames(), results)
            files.plan_file.write_bytes(pickle.dumps(submission))
        files.note(RunRecord(id=uuid.uuid4().hex, cluster=cluster, state="running", started=time.time()))
        lifecycle.spawn("hepdeck_backends.driver", name, files.log, files.path, lock.fileno())
    if results is not None:
        hand_over(partial(_values, files, submission.id))


def collect(name: str, timeout: float | None = None) -> Any:
    """Wait for a submitted run, and return its values: one, a list or a dict, as its results were given.

    Interrupting this leaves the run going. The values stay until the name is used again or discarded.
    """
    from hepdeck_engine.rdf.kernel.submitted import stored_values

    files = SubmittedRun(name)
    _wait_for(files, timeout)
    return stored_values.load(files.results).shaped()


def submitted() -> dict[str, RunRecord]:
    """The record of each submitted run, by its name."""
    return {name: SubmittedRun(name).record() for name in submitted_runs.names()}


def discard(name: str) -> None:
    """Remove a submitted run that has ended, with its values. The files of its Snapshots stay."""
    files = SubmittedRun(name)
    files.record()
    files.remove()


def _values(files: SubmittedRun, submission: str) -> list[Any]:
    from hepdeck_engine.rdf.kernel.submitted import stored_values

    _wait_for(files, None)
    if (stored := stored_values.load(files.results)).submission != submission:
        raise RunError(f"Another run has since been submitted as {files.name!r}. Book this result again.")
    return stored.values


def _wait_for(files: SubmittedRun, timeout: float | None) -> None:
    began = time.monotonic()
    if (run := files.record()).state == "running":
        with _progress.showing() as show:
            while show(run) and run.state == "running":
                if timeout is not None and time.monotonic() - began > timeout:
                    raise RunError(
                        f"The run {files.name!r} is still under way: {run.chunks_done} of {run.chunks} chunks are done."
                    )
                time.sleep(0.2)
                run = files.record()
    if run.state != "done":
        ending = "was cancelled." if run.state == "cancelled" else f"has failed: {run.error}"
        raise RunError(f"The run {files.name!r} {ending}\ncluster.submit({files.name!r}) starts it again.")
    if run.skipped:
        left_out = f"{len(run.skipped)} of {run.files} files"
        print(
            f"hepdeck: the result leaves out {left_out}; see hepdeck.submitted(). {run.skipped[0].cause}",
            file=sys.stderr,
        )
