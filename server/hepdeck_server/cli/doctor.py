"""`hepdeck doctor`: what hepdeck finds on this host, and what is wrong with it."""

import textwrap
from typing import Annotated

import typer

from hepdeck_server.doctor.findings import Finding, has_fault


def doctor(as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False) -> None:
    """Check ROOT, the plug-in, the extensions, the settings, backends, caches and credentials. Exits 1 on a fault."""
    from hepdeck_server.doctor.__main__ import examine

    checkup = examine(with_extensions=True)
    if as_json:
        print(checkup.model_dump_json(indent=2))
    else:
        for section in checkup.sections:
            print(section.title, *map(_lines, section.findings), "", sep="\n")
    raise typer.Exit(int(any(has_fault(section.findings) for section in checkup.sections)))


def _lines(finding: Finding) -> str:
    return f"  {finding.state:<10}{finding.subject}\n{textwrap.indent(finding.detail, ' ' * 14)}".rstrip()
