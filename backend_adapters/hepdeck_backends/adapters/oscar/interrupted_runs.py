"""Finds the results that interrupted runs have left in the bucket, and removes their other objects."""

import pickle
from collections import defaultdict

from hepdeck_backends.adapters.oscar import objects
from hepdeck_backends.adapters.oscar.objects import Result
from hepdeck_backends.adapters.platforms.run_folder import LEASE, RUNS, RunFolder
from hepdeck_backends.adapters.platforms.sealed_bucket import ListedObject, MissingError, SignatureError

_KEPT_SECONDS = 24 * 3600


class InterruptedRuns:
    def __init__(self, folder: RunFolder) -> None:
        """List the bucket once, and remove what is of no more use. `folder` must have its lease already."""
        self._folder = folder
        self._bucket = folder.bucket
        self._results: dict[str, str] = {}
        self._predecessors: set[str] = set()
        runs, now = self._runs()
        for run, listed in runs.items():
            results = [each.name for each in listed if each.name.startswith(f"{RUNS}{run}/{objects.RESULTS}")]
            is_old = now - max(each.modified for each in listed) > _KEPT_SECONDS
            if not _is_active(listed, now) and (is_old or not results):
                self.clear(run)
            elif run != folder.run:
                self._results |= {name.rpartition("/")[2]: name for name in results}

    def adopt(self, fingerprint: str) -> Result | None:
        """Copy an earlier run's result into this run. Return None if it is missing or wrongly signed."""
        if fingerprint not in self._results:
            return None
        name = self._results[fingerprint]
        self._predecessors.add(name.split("/")[1])
        try:
            content = self._bucket.get(name)
        except (MissingError, SignatureError):
            return None
        result: Result = pickle.loads(content)
        self._folder.put(objects.result_name(result.node), content)
        return result

    def clear(self, run: str, *, keep_results: bool = False) -> None:
        self._bucket.clear(f"{objects.INPUT}{run}.")
        folder = RunFolder(self._bucket, run)
        folder.delete([name for name in folder.names("") if not (keep_results and name.startswith(objects.RESULTS))])

    def clear_predecessors(self) -> None:
        """Remove the runs that this one has resumed. Call it before the lease ends, which gives the store's time."""
        if self._predecessors:
            runs, now = self._runs()
            for run in self._predecessors:
                if not _is_active(runs[run], now):
                    self.clear(run)

    def _runs(self) -> tuple[dict[str, list[ListedObject]], float]:
        """Return each run's objects, and the time of the latest write by the store's clock."""
        runs = defaultdict(list)
        listing = self._bucket.listing(RUNS)
        for each in listing:
            runs[each.name.split("/")[1]].append(each)
        return runs, max((each.modified for each in listing), default=0)


def _is_active(listed: list[ListedObject], now: float) -> bool:
    return any(each.name.endswith(f"/{LEASE}") and now - each.modified < objects.STALE_SECONDS for each in listed)
