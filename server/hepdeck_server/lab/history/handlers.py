"""The routes that compare stored runs and export one."""

import asyncio

from jupyter_server.base.handlers import JupyterHandler

from hepdeck_backends.state import run_store
from hepdeck_engine.provenance import store
from hepdeck_model.errors import Error
from hepdeck_model.records import RunRecord
from hepdeck_server.api.errors import NotFoundError
from hepdeck_server.lab.base_handler import Handler, operation
from hepdeck_server.lab.history import comparison, script
from hepdeck_server.lab.history.messages import ComparisonQuery, RunComparison, RunScript


class ComparisonHandler(Handler):
    @operation()
    async def get(self, run: str, query: ComparisonQuery) -> RunComparison:
        """Describe a stored run, or list how it differs from another."""
        ids = dict.fromkeys(filter(None, [run, query.other]))
        return await asyncio.to_thread(lambda: comparison.compare(list(map(_stored, ids))))


class ScriptHandler(Handler):
    @operation()
    async def get(self, run: str) -> RunScript:
        """Give a Python script that repeats a stored run."""
        return await asyncio.to_thread(exported, run)


def exported(run: str) -> RunScript:
    record = _stored(run)
    if not (provenance := store.read(record)):
        raise NotFoundError("The steps and the code of this run were not kept. Run its cell again.")
    if why := script.why_unrepeatable(provenance):
        raise Error(f"This run cannot be exported. {why}")
    return RunScript(name=script.file_name(record), text=script.script_of(record, provenance))


def _stored(run: str) -> RunRecord:
    if not (found := run_store.find(run)):
        raise NotFoundError(
            f"The run is no longer stored. History keeps the last {run_store.KEPT:,} runs, and only the latest of a "
            "live view."
        )
    return found


ROUTES: dict[str, type[JupyterHandler]] = {
    "/runs/{run}/comparison": ComparisonHandler,
    "/runs/{run}/script": ScriptHandler,
}
