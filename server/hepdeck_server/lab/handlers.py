"""The HTTP verbs. Their docstrings and annotations become the OpenAPI description."""

from http import HTTPStatus

from hepdeck_backends import clusters
from hepdeck_model.clusters import ClusterStatus, ScaleRequest, StartRequest
from hepdeck_server.lab.messages import BackendList, ClusterList
from hepdeck_server.lab.operation import Handler, operation


class BackendsHandler(Handler):
    @operation()
    async def get(self) -> BackendList:
        """List the places where a cluster can run, each with the schema of its options."""
        return BackendList(backends=clusters.backends())


class ClustersHandler(Handler):
    @operation()
    async def get(self) -> ClusterList:
        """List the user's clusters, ended ones included."""
        return ClusterList(clusters=await clusters.list_clusters())

    @operation(HTTPStatus.CREATED)
    async def post(self, body: StartRequest) -> ClusterStatus:
        """Start a cluster. Answers when its scheduler does; workers follow."""
        return await clusters.start(body)


class ClusterHandler(Handler):
    @operation()
    async def get(self, name: str) -> ClusterStatus:
        """Tell the state of a cluster."""
        return await clusters.status(name)

    @operation()
    async def patch(self, name: str, body: ScaleRequest) -> ClusterStatus:
        """Ask for another number of workers."""
        return await clusters.scale(name, body.workers)

    @operation(HTTPStatus.NO_CONTENT)
    async def delete(self, name: str) -> None:
        """Stop a cluster, or forget one that has ended."""
        await clusters.stop(name)
