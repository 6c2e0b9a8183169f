"""`hepdeck doctor`: what hepdeck finds on this host, and what is wrong with it."""

import textwrap
from typing import Annotated

import typer

from hepdeck_server.doctor.findings import Finding, has_fault


def doctor(
    profile: Annotated[str | None, typer.Argument(help="Submit one job of this profile, and check its node.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    minutes: Annotated[float, typer.Option(min=0, help="How long to wait for that job.")] = 15,
) -> None:
    """Check ROOT, the plug-in, the extensions, the settings, backends, caches and credentials. Exits 1 on a fault."""
    from hepdeck_server.doctor.checks import run_checks
    from hepdeck_server.doctor.trial_job import try_profile

    report = try_profile(profile, 60 * minutes) if profile else run_checks(with_extensions=True)
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        for section in report.sections:
            print(section.title, *map(_format, section.findings), "", sep="\n")
    raise typer.Exit(int(any(has_fault(section.findings) for section in report.sections)))


def _format(finding: Finding) -> str:
    return f"  {finding.state:<10}{finding.subject}\n{textwrap.indent(finding.detail, ' ' * 14)}".rstrip()
