"""Pins and unpins in a cache that a facility manages, so that its owners and quotas hold. Everything here blocks."""

import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from hepdeck_backends.facility_client.client import Facility, configured
from hepdeck_backends.state import named_caches
from hepdeck_backends.transport.threads import blocking
from hepdeck_cache.spec import Cache
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.facility.jobs import Job, JobRequest, Pin, PinPage
from hepdeck_model.shape import Shape

_PAGE = 1000
_POLL_SECONDS = 0.2
_DRAFT_SECONDS = 120
_WAIT_SECONDS = 10


class _Caller(Shape):
    role: str


class _Me(Shape):
    caller: _Caller | None


class _Step(Shape):
    url: str
    state: str
    note: str | None


class _Steps(Shape):
    steps: list[_Step]


@dataclass(frozen=True)
class FacilityPins:
    facility: Facility
    cache: str

    @classmethod
    def of(cls, cache: Cache) -> Self | None:
        """Return None unless the site's facility manages the cache, be it given by its name or by its location."""
        if not (facility := configured()):
            return None
        for name in named_caches.shared_names():
            with suppress(InputError, CacheError):  # the facility passes over such a cache too
                if _locations(cache) & _locations(named_caches.choose(name, None)):
                    return cls(facility, name)
        return None

    def is_admin(self) -> bool:
        caller = blocking(self.facility.ask("GET", "/me", _Me)).caller
        return bool(caller and caller.role == "admin")

    def listed(self) -> Iterator[Pin]:
        offset, total = 0, 1
        while offset < total:
            query = {"cache": self.cache, "offset": offset, "limit": _PAGE}
            page = blocking(self.facility.ask("GET", "/pins", PinPage, query=query))
            yield from page.pins
            offset, total = offset + _PAGE, page.total

    def change(
        self,
        kind: Literal["pin", "unpin"],
        urls: Sequence[str],
        say: Callable[[str], None],
        *,
        sizes: Mapping[str, int] | None = None,
        group: str | None = None,
    ) -> list[str]:
        """Carry out a job, and return the URLs that it has changed."""
        request = JobRequest.checked({"kind": kind, "cache": self.cache, "urls": urls, "sizes": sizes, "group": group})
        job = blocking(self.facility.ask("POST", "/jobs", Job, body=request, timeout_seconds=_DRAFT_SECONDS))
        for remark in job.remarks:
            say(remark)
        if not job.steps:
            return []
        job = blocking(self.facility.ask("POST", f"/jobs/{job.id}/start", Job, body=Shape()))
        deadline = time.monotonic() + _WAIT_SECONDS
        while not job.ended:
            if job.waiting_for and time.monotonic() > deadline:
                raise CacheError(f"The facility will {kind} the files later, as its job {job.id}. {job.waiting_for}")
            time.sleep(_POLL_SECONDS)
            job = blocking(self.facility.ask("GET", f"/jobs/{job.id}", Job))
        steps = [step for offset in range(0, job.steps, _PAGE) for step in self._steps(job.id, offset)]
        if undone := [step for step in steps if step.state != "done"]:
            raise CacheError(f"The facility's job {job.id} could not {kind} {undone[0].url}: {undone[0].note}")
        return list(dict.fromkeys(step.url for step in steps))

    def _steps(self, job: int, offset: int) -> list[_Step]:
        query = {"offset": offset, "limit": _PAGE}
        return blocking(self.facility.ask("GET", f"/jobs/{job}/steps", _Steps, query=query)).steps


def _locations(cache: Cache) -> set[str]:
    return {tier.location for tier in cache.filled(node=socket.gethostname()).tiers}
