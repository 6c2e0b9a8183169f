"""Finds the dataset that a name means. Everything here blocks."""

import time
from collections.abc import Callable

from hepdeck_backends.catalogues import opendata, rucio
from hepdeck_backends.catalogues.replies import ListedFile, Listing, Reply
from hepdeck_backends.facility_client import register
from hepdeck_backends.state.last_answer import LastAnswer
from hepdeck_backends.transport.threads import blocking
from hepdeck_model import home
from hepdeck_model.errors import CatalogueError
from hepdeck_model.facility.datasets import Definition
from hepdeck_model.text import catalogue_names
from hepdeck_model.text.catalogue_names import CatalogueName

type Say = Callable[[str], object]

_CATALOGUES: dict[str, Callable[[str], Reply]] = {"rucio": rucio.ask, "opendata": opendata.ask}


def find(name: str, say: Say, *, available_only: bool = False) -> Definition:
    """Return a dataset of the register or of a catalogue. `say` gets what the user must know about the answer."""
    if not catalogue_names.has_prefix(name):
        return blocking(register.definition_or_copy(name, say))
    # A register of 0.1.0 took any name.
    if registered := blocking(register.definition_if_any(name, say)):
        if catalogue_names.is_valid(name):
            say(f"{name!r} is the facility's dataset of that name. Rename that one to ask the catalogue.")
        return registered
    return in_catalogue(catalogue_names.parse(name), say, available_only=available_only)


def in_catalogue(name: CatalogueName, say: Say, *, available_only: bool = False) -> Definition:
    """Return a catalogue's dataset, which has no trees. Its files are sorted by name."""
    listing = _current_or_last(name, say)
    if not listing.files:
        raise CatalogueError(" ".join([f"{name} has no ROOT files.", *listing.remarks]))
    for remark in listing.remarks:
        say(remark)
    files = sorted(listing.files, key=lambda file: file.name)
    available = [file.urls for file in files if file.urls]
    if missing := [file for file in files if not file.urls]:
        count = f"{len(missing):,} of the {len(files):,} files of {name}"
        example = f"{missing[0].name} {missing[0].why_unavailable}."
        if not (available_only and available):
            how = " To go without them, pass available_only=True to hepdeck.dataset, or --available-only to an import."
            raise CatalogueError(f"{count} cannot be read now. {example}{how if available else ''}")
        say(f"{count} are left out. {example}")
    replicas = {first: others for first, *others in available if others}
    return Definition(name=str(name), files=[urls[0] for urls in available], trees=[], metadata={}, replicas=replicas)


def _current_or_last(name: CatalogueName, say: Say) -> Listing:
    reply = _CATALOGUES[name.catalogue](name.identifier)
    saved = LastAnswer(home.cache_directory() / "catalogues-1", f"{reply.server} {name}", Listing)
    outcome, last = reply.outcome, saved.read()
    if isinstance(outcome, Listing):
        firsts = {file.urls[0] for file in last.files if file.urls} if last else set()
        listing = outcome.model_copy(update={"files": [_keeping_first(file, firsts) for file in outcome.files]})
        saved.write(listing)
        return listing
    if outcome.kind == "missing":
        saved.forget()
    if outcome.kind != "down" or not last:
        raise CatalogueError(outcome.message)
    when = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(last.time))
    say(f"{outcome.message} Using {name} as it was on {when}.")
    return last


def _keeping_first(file: ListedFile, firsts: set[str]) -> ListedFile:
    """Put first the URL that was first before, since caches and stored results know the file by it."""
    return file.model_copy(update={"urls": sorted(file.urls, key=lambda url: url not in firsts)})
