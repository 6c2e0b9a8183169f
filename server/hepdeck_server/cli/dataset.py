"""`hepdeck dataset …`: the facility's register of datasets."""

import asyncio
import glob
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter
from rich.console import Console
from rich.table import Column, Table

from hepdeck_backends.catalogues import lookup
from hepdeck_backends.facility_client import register
from hepdeck_cache import locations
from hepdeck_model.errors import InputError
from hepdeck_model.facility import dataset_formats
from hepdeck_model.facility.datasets import DatasetQuery, DatasetSummary, ImportRequest, Presence
from hepdeck_model.text import catalogue_names
from hepdeck_model.text.catalogue_names import CatalogueName
from hepdeck_model.text.file_lists import MAX_CHARACTERS
from hepdeck_model.text.sizes import format_size

app = typer.Typer(help="List, import and delete the facility's datasets.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The dataset's name.")]


@app.command("list")
def list_(
    search: Annotated[str, typer.Argument(help="A part of the name, description or owner.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the datasets, and how many of their files are cached."""
    found: list[DatasetSummary] = []
    while True:
        page = asyncio.run(register.page(DatasetQuery.checked({"search": search, "offset": len(found), "limit": 200})))
        found += page.datasets
        if not page.datasets or len(found) >= page.total:
            break
    if as_json:
        print(TypeAdapter(list[DatasetSummary]).dump_json(found, indent=2).decode())
    elif not found:
        print("No dataset matches." if search else "No datasets. Register some with `hepdeck dataset import`.")
    else:
        headings = ("Name", "Owner", "Files", "Files cached")
        table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
        for each in found:
            table.add_row(each.name, each.owner, f"{each.files:,}", f"{each.files_cached:,}")
        Console(markup=False, emoji=False).print(table)


@app.command()
def show(name: Name, files: Annotated[bool, typer.Option("--files", help="Print only its files.")] = False) -> None:
    """Show a dataset, and what each cache holds of it."""
    if files:
        print("\n".join(asyncio.run(register.definition(name)).files))
        return
    found = asyncio.run(register.summary(name))
    lines = [
        f"{found.name}, owned by {found.owner}",
        *filter(None, [found.description]),
        f"Files: {found.files:,}",
        f"Trees: {', '.join(found.trees)}",
        *(f"Metadata: {key} = {value!r}" for key, value in found.metadata.items()),
        *([_describe_presence(each, found.files) for each in found.caches] or ["No cache holds any of it."]),
    ]
    print("\n".join(lines))


def _describe_presence(presence: Presence, files: int) -> str:
    share = f", {presence.bytes_cached / presence.size:.0%} of their bytes" if presence.size else ""
    where = f"{presence.cache} on {presence.node}" if presence.node else presence.cache
    return f"In {where}: {presence.files:,} of {files:,} files, {format_size(presence.bytes_cached)}{share}"


@app.command("import")
def import_(
    source: Annotated[
        str,
        typer.Argument(
            help="A list of files, ROOT's JSON specification or a coffea fileset; rucio:SCOPE:NAME; or opendata:RECORD."
        ),
    ],
    *,
    name: Annotated[str | None, typer.Option(help="For a list of files, or to rename the only dataset.")] = None,
    tree: Annotated[str | None, typer.Option(help="For files that come without one.")] = None,
    description: Annotated[str, typer.Option(help="Shown to everyone.")] = "",
    leave_out: Annotated[list[str] | None, typer.Option(help="A key to go without, such as friends.")] = None,
    available_only: Annotated[
        bool, typer.Option("--available-only", help="Go without a catalogue's files that cannot be read now.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace datasets of the same names.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything, and register nothing.")] = False,
) -> None:
    """Register all the datasets of a source, or none. Wildcards, paths and catalogues' names are resolved now."""
    if catalogue_names.has_prefix(source) and not os.path.isfile(source):  # noqa: PTH113 (it may be too long a name)
        text, provenance = _from_catalogue(catalogue_names.parse(source), tree, available_only)
        description = f"{description} {provenance}"
    else:
        text = _read_text(Path(source))
    options = {"description": description, "replace": replace, "dry_run": dry_run}
    given = {"text": text, "name": name, "tree": tree, "leave_out": leave_out or []}
    parsed = dataset_formats.read(ImportRequest.checked(given | options), _expand)
    resolved = dataset_formats.as_root_specification(parsed.datasets)
    outcome = asyncio.run(register.add(ImportRequest.checked({"text": resolved, **options})))
    for each in outcome.datasets:
        verbs = ("Would register", "Would replace") if dry_run else ("Registered", "Replaced")
        print(f"{verbs[each.replaced]} {each.name!r}, with {each.files:,} file{'s' * (each.files != 1)}.")
    for remark in parsed.remarks:
        print(remark)


@app.command()
def delete(name: Name) -> None:
    """Take a dataset out of the register. No file and no cache is touched."""
    asyncio.run(register.delete(name))


def _from_catalogue(name: CatalogueName, tree: str | None, available_only: bool) -> tuple[str, str]:
    """Return a catalogue's dataset as a specification, and a description that tells other users what it lacks."""
    if not tree:
        raise InputError(f"{name} comes with no tree's name. Give one, as in --tree Events.")
    remarks: list[str] = []
    found = lookup.in_catalogue(name, remarks.append, available_only=available_only)
    for remark in remarks:
        print(f"hepdeck: {remark}", file=sys.stderr)
    own_name = name.identifier if name.catalogue == "rucio" else f"{name.catalogue}-{name.identifier}"
    specification = dataset_formats.as_root_specification([found.model_copy(update={"name": own_name})])
    return specification, " ".join([f"From {name}.", *remarks])


def _expand(location: str) -> list[str]:
    """Expand a location to its files.

    A heading or a size in a list looks like a relative path. One that matches no file is kept, to be refused later.
    """
    if "://" in location or location.startswith(("/", "~/")):
        return locations.expand([location])
    return locations.expand([location]) if glob.glob(location) else [location]  # noqa: PTH207 (it may be no pattern)


def _read_text(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            return stream.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Unpack it if it is compressed, or save it as UTF-8.") from None
