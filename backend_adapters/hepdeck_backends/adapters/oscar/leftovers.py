"""What interrupted runs have left in the bucket: results to resume from, and the rest to remove."""

import pickle
from collections import defaultdict

from hepdeck_backends.adapters.oscar import objects
from hepdeck_backends.adapters.oscar.objects import Result
from hepdeck_backends.adapters.platforms.run_folder import LEASE, RUNS, Folder
from hepdeck_backends.adapters.platforms.sealed_bucket import Listed, MissingError, SignatureError

_KEPT_SECONDS = 24 * 3600


class Leftovers:
    def __init__(self, folder: Folder) -> None:
        """Looks once. The folder has its lease already."""
        self._folder = folder
        self._vault = folder.vault
        self._results: dict[str, str] = {}
        self._predecessors: set[str] = set()
        runs, now = self._runs()
        for run, listed in runs.items():
            results = [each.name for each in listed if each.name.startswith(f"{RUNS}{run}/{objects.RESULTS}")]
            is_old = now - max(each.modified for each in listed) > _KEPT_SECONDS
            if not _goes_on(listed, now) and (is_old or not results):
                self.clear(run)
            elif run != folder.run:
                self._results |= {name.rpartition("/")[2]: name for name in results}

    def adopt(self, basis: str) -> Result | None:
        """Copy a result into this run, if another has left it. One that cannot be trusted is computed again."""
        if basis not in self._results:
            return None
        name = self._results[basis]
        self._predecessors.add(name.split("/")[1])
        try:
            content = self._vault.get(name)
        except (MissingError, SignatureError):
            return None
        result: Result = pickle.loads(content)
        self._folder.put(objects.result_name(result.node), content)
        return result

    def clear(self, run: str, *, keep_results: bool = False) -> None:
        for service in (objects.MAP, objects.REDUCE):
            self._vault.clear(f"{service}{run}.")
        folder = Folder(self._vault, run)
        folder.delete([name for name in folder.names("") if not (keep_results and name.startswith(objects.RESULTS))])

    def clear_predecessors(self) -> None:
        """Those that this run has resumed. Comes before its own end, while its lease tells the store's time."""
        if self._predecessors:
            runs, now = self._runs()
            for run in self._predecessors:
                if not _goes_on(runs[run], now):
                    self.clear(run)

    def _runs(self) -> tuple[dict[str, list[Listed]], float]:
        """Their objects, and the time of the latest write."""
        runs = defaultdict(list)
        listing = self._vault.listing(RUNS)
        for each in listing:
            runs[each.name.split("/")[1]].append(each)
        return runs, max((each.modified for each in listing), default=0)


def _goes_on(listed: list[Listed], now: float) -> bool:
    return any(each.name.endswith(f"/{LEASE}") and now - each.modified < objects.STALE_SECONDS for each in listed)
