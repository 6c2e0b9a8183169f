"""Pointing code that asks Dask for "the" client at a given one."""

import contextvars
import threading
from contextlib import suppress

from distributed import Client, default_client
from distributed.client import ensure_default_client

_lock = threading.Lock()


def context_of(client: Client) -> contextvars.Context:
    """What runs in it takes `client` for the current one, whatever other threads do."""
    # as_current also changes Dask's global configuration, which overlapping threads would leave changed.
    with _lock, client.as_current():
        return contextvars.copy_context()


def offer_as_default(client: Client) -> None:
    """Progress bars and `compute` need a default client. One that the user has opened keeps that place."""
    with suppress(ValueError):
        default_client()
        return
    ensure_default_client(client)
