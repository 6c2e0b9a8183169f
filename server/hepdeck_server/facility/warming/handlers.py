"""The routes for keeping a dataset warm."""

from http import HTTPStatus

from hepdeck_server.facility.base_handler import Handler, operation, parse_id
from hepdeck_server.facility.warming import policies
from hepdeck_server.facility.warming.messages import WarmPolicyRequest, WarmState


class WarmHandler(Handler):
    @operation("user")
    async def get(self, dataset: str) -> WarmState:
        """Tell whether a dataset is kept warm, and how."""
        return await self.database.read(policies.state, parse_id(dataset, "dataset"))

    @operation("user", HTTPStatus.NO_CONTENT)
    async def put(self, dataset: str, body: WarmPolicyRequest) -> None:
        """Keep one of the caller's datasets warm. An admin may choose any."""
        await self.database.write(policies.save, self.facility, self.caller, parse_id(dataset, "dataset"), body)

    @operation("user", HTTPStatus.NO_CONTENT)
    async def delete(self, dataset: str) -> None:
        """Stop keeping a dataset warm. What is cached stays."""
        await self.database.write(policies.end, self.caller, parse_id(dataset, "dataset"))


ROUTES = {"/api/datasets/{dataset}/warm": WarmHandler}
