"""Lists and removes one cluster's jobs at one schedd."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hepdeck_backends.adapters import command
from hepdeck_backends.adapters.backend import JobReport
from hepdeck_backends.adapters.htcondor import states
from hepdeck_model.errors import ClusterError

# A job that has just left the queue is among the newest in the history, which at a large site takes minutes to read.
_HISTORY_DEPTH = 10_000


@dataclass(frozen=True)
class Schedd:
    name: str
    """Empty for the default schedd."""
    tag: str

    @property
    def flags(self) -> tuple[str, ...]:
        return ("-name", self.name) if self.name else ()

    def qualified(self, job_id: str) -> str:
        """Return an id that is unique among schedds, such as 12.0@schedd3.example."""
        return f"{job_id}@{self.name}" if self.name else job_id

    def own(self, ids: Sequence[str]) -> list[str]:
        """Return the plain ids of those among the qualified `ids` that are this schedd's."""
        return [plain for plain, _, name in (each.partition("@") for each in ids) if name == self.name]

    @property
    def _tagged(self) -> str:
        return f'JobBatchName == "{self.tag}"'

    async def queue(self) -> dict[str, JobReport]:
        """List the cluster's jobs. condor_q picks the owner as the schedd knows us, which may not be our login name."""
        return await self._list("condor_q", "-constraint", self._tagged)

    async def query(self, ids: Sequence[str]) -> dict[str, JobReport]:
        reports = await self.queue()
        if gone := [job_id for job_id in ids if job_id not in reports]:
            wanted = f"member(ClusterId, {{{', '.join(job_id.partition('.')[0] for job_id in gone)}}})"
            limits = ("-match", str(len(gone)), "-scanlimit", str(_HISTORY_DEPTH))
            try:
                reports |= await self._list("condor_history", "-constraint", f"{self._tagged} && {wanted}", *limits)
            except ClusterError as error:
                reports |= dict.fromkeys(gone, JobReport("ended", f"it left the queue, and has no history. {error}"))
        return reports

    async def fetch_output(self, ids: Sequence[str]) -> None:
        """Bring the logs of spooled jobs that have completed into the directory that they were submitted from."""
        with suppress(ClusterError):
            await command.run("condor_transfer_data", *self.flags, *ids)

    async def cancel(self, ids: Sequence[str]) -> None:
        try:
            await command.run("condor_rm", *self.flags, *ids)
        except command.NoAnswerError:
            raise
        except ClusterError:  # condor_rm also fails for jobs that have ended
            queue = await self.queue()
            if any(queue[job_id].state != "ended" for job_id in ids if job_id in queue):
                raise

    async def _list(self, program: str, *arguments: str) -> dict[str, JobReport]:
        listing = await command.run(program, *self.flags, *arguments, "-json", "-attributes", states.ATTRIBUTES)
        try:
            return states.parse(listing)
        except (ValueError, KeyError):
            raise ClusterError(f"Cannot read the answer of {program}: {listing[:200]}") from None
