"""Assembles the subcommands of `hepdeck`, and prints an expected error as one line."""

import sys

import typer

from hepdeck_model.errors import Error
from hepdeck_server.cli import cache, cluster, dataset, doctor, execute, facility, xcache

app = typer.Typer(
    help="Clusters and caches for ROOT analyses.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(cluster.app, name="cluster")
app.add_typer(cache.app, name="cache")
app.add_typer(dataset.app, name="dataset")
app.add_typer(xcache.app, name="xcache")
app.add_typer(facility.app, name="facility")
app.command("exec", context_settings={"allow_interspersed_args": False})(execute.execute)
app.command("doctor")(doctor.doctor)


def main() -> None:
    try:
        app()
    except Error as error:
        sys.exit(f"hepdeck: {error}")
