"""Requests to the facility's register of datasets, for notebooks, the command line and JupyterLab."""

from collections.abc import Callable
from http import HTTPStatus

from hepdeck_backends.facility_client import client
from hepdeck_backends.facility_client.client import Nothing, RefusedError, UnreachableError
from hepdeck_backends.state.last_answer import LastAnswer
from hepdeck_model import home
from hepdeck_model.errors import Error
from hepdeck_model.facility.datasets import (
    DatasetPage,
    DatasetQuery,
    DatasetSummary,
    ImportOutcome,
    ImportRequest,
    NameQuery,
    RegisteredDefinition,
)

_IMPORT_TIMEOUT = 120


async def page(query: DatasetQuery) -> DatasetPage:
    return await client.required().ask("GET", "/datasets", DatasetPage, query=query.model_dump())


async def add(request: ImportRequest) -> ImportOutcome:
    return await client.required().ask(
        "POST", "/datasets", ImportOutcome, body=request, timeout_seconds=_IMPORT_TIMEOUT
    )


async def summary(name: str) -> DatasetSummary:
    return await client.required().ask("GET", f"/datasets/{(await definition(name)).id}", DatasetSummary)


async def delete(name: str) -> None:
    await client.required().ask("DELETE", f"/datasets/{(await definition(name)).id}", Nothing)


async def definition(name: str) -> RegisteredDefinition:
    query = NameQuery.checked({"name": name})
    return await client.required().ask("GET", "/definition", RegisteredDefinition, query=query.model_dump())


async def definition_or_copy(name: str, say: Callable[[str], object]) -> RegisteredDefinition:
    """Return a dataset's definition or, while the facility is down, the copy saved by the last request."""
    name = NameQuery.checked({"name": name}).name
    copy = _copy(name)
    try:
        found = await definition(name)
    except RefusedError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            copy.forget()
        raise
    except UnreachableError as error:
        if not (last := copy.read()):
            raise
        say(f"{error} Using {name!r} as it was when you last asked for it.")
        return last
    copy.write(found)
    return found


async def definition_if_any(name: str, say: Callable[[str], object]) -> RegisteredDefinition | None:
    """Like `definition_or_copy`, but return None where no facility is known to have the name."""
    if not client.configured():
        return None
    try:
        return await definition_or_copy(name, say)
    except Error:
        if _copy(name.strip()).read():
            raise
        return None


def _copy(name: str) -> LastAnswer[RegisteredDefinition]:
    return LastAnswer(home.cache_directory() / "datasets-1" / client.required().folder, name, RegisteredDefinition)
