"""Chooses the client that Dask gives to code that asks for the current or the default one."""

import contextvars
import threading
from contextlib import suppress

from distributed import Client, default_client
from distributed.client import ensure_default_client

_lock = threading.Lock()


def context_of(client: Client) -> contextvars.Context:
    """Return a context in which `client` is the current client, whatever other threads do."""
    # as_current also changes Dask's global configuration, which overlapping threads would leave changed.
    with _lock, client.as_current():
        return contextvars.copy_context()


def offer_as_default(client: Client) -> None:
    """Make `client` the default, which progress bars and `compute` need, unless the user has opened another."""
    with suppress(ValueError):
        default_client()
        return
    ensure_default_client(client)
