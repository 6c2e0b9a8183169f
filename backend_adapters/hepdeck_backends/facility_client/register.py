"""Requests to the facility's register of datasets, for notebooks, the command line and JupyterLab."""

import hashlib
import sys
import uuid
from contextlib import suppress
from http import HTTPStatus

from pydantic import ValidationError

from hepdeck_backends.facility_client import client
from hepdeck_backends.facility_client.client import Nothing, RefusedError, UnreachableError
from hepdeck_model import home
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


async def definition_or_copy(name: str) -> RegisteredDefinition:
    """Return a dataset's definition or, while the facility is down, the copy saved by the last request."""
    name = NameQuery.checked({"name": name}).name
    folder = home.cache_directory() / "datasets-1" / client.required().folder
    copy = folder / f"{hashlib.sha256(name.encode()).hexdigest()}.json"
    try:
        found = await definition(name)
    except RefusedError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            with suppress(OSError):
                copy.unlink()
        raise
    except UnreachableError as error:
        try:
            found = RegisteredDefinition.model_validate_json(copy.read_bytes())
        except (OSError, ValidationError):
            raise error from None
        print(f"hepdeck: {error} Using {name!r} as it was when you last asked for it.", file=sys.stderr)
        return found
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = folder / f"{uuid.uuid4().hex}.draft"
        draft.write_text(found.model_dump_json(), encoding="utf-8")
        draft.replace(copy)
    return found
