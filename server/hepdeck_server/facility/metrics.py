"""The facility's figures, for Prometheus. They name no user and no file."""

from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hepdeck_model.facility.clusters import ClusterQuery
from hepdeck_server.facility.base_handler import Handler, guarded
from hepdeck_server.facility.caches import tiers
from hepdeck_server.facility.clusters import store as clusters
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.state import FacilityState

_TIER_METRICS = (
    (GaugeMetricFamily, "used_bytes", "bytes_used", "The space that the tier takes."),
    (GaugeMetricFamily, "capacity_bytes", "limit", "The space that the tier may take."),
    (GaugeMetricFamily, "pinned_bytes", "bytes_pinned", "The space that pinned files take."),
    (GaugeMetricFamily, "files", "files", "The files that the tier holds a part of."),
    (CounterMetricFamily, "hit_bytes", "bytes_hit", "What the tier has served, and so spared the origins."),
    (CounterMetricFamily, "missed_bytes", "bytes_missed", "What came from origins by way of the tier."),
)
_LABELS = ("cache", "kind", "agent")


class MetricsHandler(Handler):
    @guarded("user")
    async def get(self) -> None:
        """Give the figures of caches, clusters and jobs, in Prometheus's format."""
        text = await self.database.read(lambda db: generate_latest(_FacilityCollector(db, self.facility)))
        self.set_header("Content-Type", CONTENT_TYPE_LATEST)
        self.finish(text)


class _FacilityCollector(Collector):
    def __init__(self, db: Connection, facility: FacilityState) -> None:
        self._db = db
        self._facility = facility

    def collect(self) -> Iterator[Metric]:
        states = {(each.cache, each.kind, each.agent or ""): each for each in tiers.states(self._db, self._facility)}
        up = GaugeMetricFamily("hepdeck_cache_up", "Whether the tier can be reached.", labels=_LABELS)
        for labels, state in states.items():
            up.add_metric(labels, state.problem is None)
        yield up
        for kind, name, field, documentation in _TIER_METRICS:
            family = kind(f"hepdeck_cache_{name}", documentation, labels=_LABELS)
            for labels, state in states.items():
                if (value := getattr(state.usage, field, None)) is not None:
                    family.add_metric(labels, value)
            yield family

        page = clusters.page(self._db, None, ClusterQuery(limit=1), self._facility.settings)
        jobs = self._db.execute("SELECT count(*) FROM jobs WHERE state = 'running'").fetchone()[0]
        yield GaugeMetricFamily("hepdeck_clusters", "Clusters that have not said that they ended.", page.total)
        yield GaugeMetricFamily("hepdeck_cores", "The cores of running clusters.", page.cores)
        yield GaugeMetricFamily("hepdeck_idle_cores", "The cores of clusters without work.", page.idle_cores)
        yield GaugeMetricFamily("hepdeck_queued_workers", "Workers that wait in batch queues.", page.queued)
        yield GaugeMetricFamily("hepdeck_running_jobs", "Jobs on caches that are under way.", jobs)
