"""The routes for the reports of clusters and runs."""

from http import HTTPStatus

from hepdeck_model.facility.clusters import (
    ClusterQuery,
    Receipt,
    Report,
    ReportedClusterPage,
    ReportedRunPage,
    ReportedRunQuery,
    StopRequest,
)
from hepdeck_server.facility.base_handler import Handler, operation, parse_id
from hepdeck_server.facility.clusters import store
from hepdeck_server.facility.messages import Caller


def _visible_owner(caller: Caller) -> str | None:
    return None if caller.is_admin else caller.name


class ReportsHandler(Handler):
    @operation("reporter", max_body=5_000_000)
    async def post(self, body: Report) -> Receipt:
        """Report a cluster of the caller's own, and perhaps a run that has ended on it."""
        return await self.database.write(store.record_report, self.caller, body, self.facility.settings)


class ClustersHandler(Handler):
    @operation("user")
    async def get(self, query: ClusterQuery) -> ReportedClusterPage:
        """List the caller's clusters; for an admin, everyone's."""
        return await self.database.read(store.page, _visible_owner(self.caller), query, self.facility.settings)


class StopHandler(Handler):
    @operation("admin", HTTPStatus.NO_CONTENT)
    async def post(self, cluster: str, body: StopRequest) -> None:
        """Ask a cluster to stop. It learns of that at its next report, and tells its owner who asked and why."""
        await self.database.write(store.ask_to_stop, self.caller.name, parse_id(cluster, "cluster"), body.reason)


class RunsHandler(Handler):
    @operation("user")
    async def get(self, query: ReportedRunQuery) -> ReportedRunPage:
        """List the caller's runs; for an admin, everyone's."""
        return await self.database.read(store.runs, _visible_owner(self.caller), query)


ROUTES = {
    "/api/reports": ReportsHandler,
    "/api/clusters": ClustersHandler,
    "/api/clusters/{cluster}/stop": StopHandler,
    "/api/runs": RunsHandler,
}
