"""Lists the ROOT files of a record of the CERN Open Data portal.

The portal's own client has no timeouts, and ends the process in the same way for an outage and for an unknown record.
"""

import os
import re
import time
from http import HTTPStatus

import requests
from pydantic import BaseModel, Field, ValidationError

from hepdeck_backends.catalogues.replies import Failure, ListedFile, Listing, Reply, is_outage, is_tls_refusal
from hepdeck_model.errors import InputError
from hepdeck_model.facility.dataset_rules import url_fault

SERVER_VARIABLE = "HEPDECK_OPENDATA_URL"
_DEFAULT_SERVER = "https://opendata.cern.ch"
_TIMEOUTS = (10, 60)
_ROOT_FILE = re.compile(r"(?i)\.root(?:\.\d+)?$")
_ON_EOS = re.compile(r"root://[^/]+/(/eos/opendata/.+)")


class _File(BaseModel):
    uri: str
    availability: str = "online"


class _Index(BaseModel):
    files: list[_File]
    number_files: int = 0


class _Metadata(BaseModel):
    files: list[_File] = Field(default_factory=list)
    indices: list[_Index] = Field(default_factory=list, alias="_file_indices")


class _Record(BaseModel):
    metadata: _Metadata


def ask(record: str) -> Reply:
    server = os.environ.get(SERVER_VARIABLE, "").strip().rstrip("/") or _DEFAULT_SERVER
    if not re.fullmatch(r"https?://[^/@?#\s]+(?:/[^?#\s]*)?", server):
        raise InputError(f"{SERVER_VARIABLE} is an address such as {_DEFAULT_SERVER}, without a password or a query.")
    return Reply(server=server, outcome=_outcome(server, record))


def _outcome(server: str, record: str) -> Listing | Failure:
    portal = f"The Open Data portal at {server}"
    try:
        response = requests.get(f"{server}/api/records/{record}", timeout=_TIMEOUTS)
    except requests.RequestException as error:
        if is_tls_refusal(error):
            return Failure(kind="refused", message=f"{portal} gives no trusted connection: {error}")
        return Failure(kind="down", message=f"{portal} does not answer.")
    if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return Failure(kind="missing", message=f"{portal} has no record {record}.")
    if not response.ok:
        message = f"{portal} answers {response.status_code} {response.reason}."
        return Failure(kind="down" if is_outage(response.status_code) else "refused", message=message)
    try:
        metadata = _Record.model_validate_json(response.content).metadata
    except ValidationError:
        return Failure(kind="down", message=f"{portal} answers with something other than a record.")
    if any(len(index.files) < index.number_files for index in metadata.indices):
        return Failure(kind="down", message=f"{portal} lists only a part of the files of record {record}.")
    return _listing(server, record, [*metadata.files, *(file for index in metadata.indices for file in index.files)])


def _listing(server: str, record: str, files: list[_File]) -> Listing:
    by_uri = {file.uri: file for file in files}
    others = [uri.rpartition("/")[2] for uri in by_uri if not _ROOT_FILE.search(uri)]
    remark = f"Record {record} also has files not named .root, such as {''.join(others[:1])}: {len(others):,} left out."
    listed = [_listed(server, file) for uri, file in by_uri.items() if _ROOT_FILE.search(uri)]
    return Listing(files=listed, time=time.time(), remarks=[remark] if others else [])


def _listed(server: str, file: _File) -> ListedFile:
    name = re.sub(r"^\w+://[^/]*/+", "/", file.uri)
    if file.availability != "online":
        return ListedFile(name=name, urls=[], why_unavailable="is on tape. Request it on the record's page")
    if fault := url_fault(file.uri):
        return ListedFile(name=name, urls=[], why_unavailable=fault.removesuffix("."))
    on_eos = _ON_EOS.fullmatch(file.uri)
    return ListedFile(name=name, urls=[file.uri, server + on_eos[1]] if on_eos else [file.uri])
