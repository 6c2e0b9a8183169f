"""The driver of one submitted run: does what a kernel would, and stores the results."""

import pickle
import sys
import time
from contextlib import nullcontext, suppress

from hepdeck_backends.client.executor import ClusterExecutor
from hepdeck_backends.state.submitted_runs import SubmittedRun
from hepdeck_backends.transport import tls_errors
from hepdeck_engine.kernel.observed import ObservedExecutor
from hepdeck_model.errors import Error
from hepdeck_model.records import RunRecord
from hepdeck_model.text.urls import redact

_NOTE_SECONDS = 1


def main() -> None:
    files = SubmittedRun(sys.argv[1])
    first, noted = files.record(), 0.0

    def observe(run: RunRecord) -> bool:
        nonlocal noted
        if run.state == "running" and time.monotonic() > noted + _NOTE_SECONDS:
            noted = time.monotonic()
            with suppress(OSError):
                files.note(run)
        return True

    try:
        from hepdeck_engine.rdf.kernel.submitted.submission import Submission

        submission: Submission = pickle.loads(files.plan_file.read_bytes())
        tls_errors.isolate_connections()
        executor = ObservedExecutor(ClusterExecutor(first.cluster), lambda: nullcontext(observe))
        submission.carry_out(executor, first.id, files.results, files.note)
        files.plan_file.unlink()
    except Error as error:
        if files.record().state == "running":
            files.note(first.model_copy(update={"state": "failed", "error": redact(str(error))}))


if __name__ == "__main__":
    main()
