"""`hepdeck facility …`: runs the app or an agent, and manages their tokens."""

import asyncio
import getpass
import logging
from collections.abc import Callable
from contextlib import closing
from typing import Annotated

import typer

from hepdeck_model import configuration
from hepdeck_model.errors import InputError
from hepdeck_server.facility import tokens
from hepdeck_server.facility.database import Connection, Database
from hepdeck_server.facility.messages import Caller, Role

app = typer.Typer()
token = typer.Typer(help="Tokens for agents, and for people where there is no JupyterHub.", no_args_is_help=True)
app.add_typer(token, name="token")


def _log_to_terminal() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("tornado.access").setLevel(logging.WARNING)


@app.callback(invoke_without_command=True)
def facility(context: typer.Context) -> None:
    """Run the web app for a site's caches, datasets and clusters."""
    if context.invoked_subcommand is None:
        from hepdeck_server.facility.app import serve

        _log_to_terminal()
        asyncio.run(serve())


@app.command()
def agent(
    caches: Annotated[list[str], typer.Argument(help="Named caches, each as NAME or NAME:KIND.")],
) -> None:
    """Look after caches on this host for the app. Its token is in HEPDECK_FACILITY_TOKEN."""
    from hepdeck_backends.facility_client import client
    from hepdeck_server.facility.agent import managed_tiers
    from hepdeck_server.facility.agent.service import serve

    _log_to_terminal()
    asyncio.run(serve(client.required().url, managed_tiers.named_tiers(caches)))


def _in_transaction[T](work: Callable[[Connection], T]) -> T:
    from hepdeck_server.facility.state import database_path

    with closing(Database(database_path(configuration.load().facility()))) as database:
        return asyncio.run(database.write(work))


def _actor() -> str:
    return f"{getpass.getuser()} (command line)"


@token.command()
def add(
    name: Annotated[str, typer.Argument(help="The person, or the agent's host.")],
    *,
    admin: Annotated[bool, typer.Option("--admin", help="For an admin.")] = False,
    agent: Annotated[bool, typer.Option("--agent", help="For an agent.")] = False,
    group: Annotated[list[str] | None, typer.Option(help="A group that the person is in.")] = None,
) -> None:
    """Print a new token, which cannot be shown again. It replaces any that has this name."""
    if agent and (admin or group):
        raise InputError("An agent is no admin, and is in no group.")
    role: Role = "agent" if agent else "admin" if admin else "user"
    print(_in_transaction(lambda db: tokens.issue(db, _actor(), Caller(name=name, role=role, groups=group or []))))


@token.command("list")
def list_() -> None:
    """Show who has a token."""
    for holder in _in_transaction(tokens.holders):
        print(holder.name, holder.role, *holder.groups, sep="\t")


@token.command()
def remove(name: str) -> None:
    """Revoke a token, at once."""
    _in_transaction(lambda db: tokens.revoke(db, _actor(), name))
