"""Validates datasets for the register. Every user of a facility can read it, so it must hold no credential."""

import json
import math
import re
from collections.abc import Mapping
from urllib.parse import unquote

from hepdeck_model.errors import InputError
from hepdeck_model.facility.datasets import MAX_NAME, Definition
from hepdeck_model.text.file_lists import MAX_URL_CHARACTERS
from hepdeck_model.text.globs import split_query
from hepdeck_model.text.urls import HTTP_SCHEMES, redact

MAX_METADATA_CHARACTERS = 10_000
INTEGERS = range(-(2**31), 2**31)
"""The integers that ROOT's RMetaData can hold."""

# Tokens travel in queries under many names, so a URL may have only parameters that are known to be harmless.
_HARMLESS_QUERY = re.compile(r"(?:[?&](?:xrdcl\.unzip|svcClass|filetype)=[\w./-]*)*")
_USER = re.compile(r"://[^/@\s:]*+(?::[^/@\s]*+)?@")
_PASSWORD = re.compile(r"://[^/@\s:]*+:[^/@\s]*+@")
_EOS_TOKEN = "zteos64"
_SECRET_PARAMETER = re.compile(r"(?i)[?&][\w.-]{0,40}(?:auth[a-z]*|token|signature|sig|secret|password|key|httptk)=")
_LOCATION = re.compile(r"/|file:/|[a-z][a-z0-9+]*://[^/]+/.")
_HOST = re.compile(r"\A\w+://[^/]*")


def check(dataset: Definition) -> None:
    check_name(dataset.name, "A dataset's name")
    check_metadata(dataset.metadata, dataset.name)
    if not dataset.files:
        raise InputError(f"{dataset.name!r} has no files.")
    for tree in set(dataset.trees):
        check_name(tree, f"The name of a tree of {dataset.name!r}")
    seen: dict[tuple[str, str], int] = {}
    for number, file in enumerate(zip(dataset.files, trees_of(dataset), strict=True), start=1):
        if fault := url_fault(file[0]):
            raise InputError(f"File {number} of {dataset.name!r} {fault}")
        if (first := seen.setdefault((_with_single_slashes(file[0]), file[1]), number)) != number:
            both = f"Files {first} and {number} of {dataset.name!r}"
            raise InputError(f"{both} are both {file[0]}, whose entries would count twice.")
    _check_replicas(dataset)


def _with_single_slashes(url: str) -> str:
    """A filesystem, also behind XRootD, takes several slashes for one. An HTTP server need not."""
    return url if url.startswith(HTTP_SCHEMES) else re.sub("/+", "/", url)


def _check_replicas(dataset: Definition) -> None:
    numbers = {url: number for number, url in enumerate(dataset.files, start=1)}
    if strays := dataset.replicas.keys() - numbers:
        shown = redact(min(strays))[:200]
        raise InputError(f"{dataset.name!r} has replicas of {shown!r}, which is not among its files.")
    for url, others in dataset.replicas.items():
        number = numbers[url]
        for other in others:
            if fault := url_fault(other):
                raise InputError(f"A replica of file {number} of {dataset.name!r} {fault}")
            if (first := numbers.setdefault(other, number)) != number:
                both = f"Files {first} and {number} of {dataset.name!r}"
                raise InputError(f"{both} both have the URL {other}, whose entries would count twice.")


def trees_of(dataset: Definition) -> list[str]:
    """Return the name of the tree for each of the dataset's files."""
    return dataset.trees * len(dataset.files) if len(dataset.trees) == 1 else dataset.trees


def check_name(name: str, what: str) -> None:
    check_text(name, what)
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise InputError(f"{what} is 1 to {MAX_NAME} printable characters, with no space around: not {name[:80]!r}.")


def check_text(text: str, what: str) -> None:
    if _PASSWORD.search(text) or _SECRET_PARAMETER.search(text) or _EOS_TOKEN in text:
        raise InputError(f"{what} has a URL with a credential, which every user could read. Take it out.")
    if re.search(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]", text):
        raise InputError(f"{what} has a character that is not text.")


def check_metadata(metadata: Mapping[str, int | float | str], dataset: str) -> None:
    if len(json.dumps(metadata, ensure_ascii=False)) > MAX_METADATA_CHARACTERS:
        raise InputError(f"The metadata of {dataset!r} take more than {MAX_METADATA_CHARACTERS:,} characters.")
    for key, value in metadata.items():
        check_name(key, f"A key of the metadata of {dataset!r}")
        what = f"The value of {key!r} in the metadata of {dataset!r}"
        if isinstance(value, str):
            check_text(value, what)
        elif isinstance(value, int) and value not in INTEGERS:
            raise InputError(f"{what} does not fit the 32 bits of ROOT's integers. Write it with a decimal point.")
        elif not math.isfinite(value):
            raise InputError(f"{what} is not a finite number.")


def url_fault(url: str) -> str | None:
    """Return what is wrong with a file's URL, if anything. A URL that may hold a credential is not quoted."""
    if len(url) > MAX_URL_CHARACTERS:
        return f"has a name of more than {MAX_URL_CHARACTERS:,} characters."
    path, query = split_query(url)
    plain = unquote(path)
    if _USER.search(plain) or _EOS_TOKEN in unquote(url):
        return "has a user's name, a password or a token in its URL, which every user could read. Take it out."
    if not _HARMLESS_QUERY.fullmatch(query) or "=" in plain.partition("?")[2] or _SECRET_PARAMETER.search(plain):
        return "has a query, which may hold a credential that every user could read. Take out the '?' and what follows."
    if not url.isprintable():
        return f"has a character that is not printable: {url[:200]!r}."
    if not _LOCATION.match(url):
        return f"is neither a URL nor a path that starts with /: {url[:200]!r}."
    if re.search(r"[*?\[{]", _HOST.sub("", path)):
        shown = path.partition("?")[0] + "?…" * ("?" in path)
        return f"has a wildcard: {shown}. List the files, or let `hepdeck dataset import` expand *, ? and [ ]."
    if path.endswith("/"):
        return f"is a directory: {path}. List its files."
    return None
