"""Leads ROOT's own constructors of dataframes to a cluster."""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from distributed import Client

from hepdeck_engine.hooks import distrdf_patches
from hepdeck_engine.hooks.imports import when_imported

_EXECUTORS = ("executor", "daskclient", "sparkcontext")

type FramesMaker = Any
"""A Cluster."""


class Routes:
    default: ClassVar[Callable[[], FramesMaker] | None] = None
    by_client: ClassVar[WeakKeyDictionary[Client, Callable[[], FramesMaker]]] = WeakKeyDictionary()


@cache
def install() -> None:
    when_imported("ROOT", lambda root: distrdf_patches.patch_constructors(root, _make, _replace_helpers))
    upload = Client.upload_file

    @wraps(upload)
    def upload_file(client: Client, filename: str, *args: Any, **kwargs: Any) -> Any:
        if Routes.default or client in Routes.by_client:
            import_module("hepdeck_engine.rdf.kernel.head_node").HeadNode.backend.distribute_unique_paths(str(filename))
        return upload(client, filename, *args, **kwargs)

    Client.upload_file = upload_file  # type: ignore[method-assign, assignment]


def _replace_helpers() -> None:
    """At once, since a script may keep ROOT's RunGraphs under a name of its own before it makes a dataframe."""
    import_module("hepdeck_engine.rdf.kernel.helpers").replace_helpers()


def _make(original: Callable[..., Any], method: str, /, *args: Any, **kwargs: Any) -> Any:
    executor = next((kwargs[key] for key in _EXECUTORS if kwargs.get(key) is not None), None)
    cluster_of = (Routes.by_client.get(executor) if isinstance(executor, Client) else None) or Routes.default
    if not cluster_of:
        return original(*args, **kwargs)
    frame = getattr(cluster_of(), method)(*args, **{key: kwargs[key] for key in kwargs.keys() - _EXECUTORS})
    if executor is None and (head := getattr(frame, "_headnode", None)):
        head.may_stay_local = True
    return frame
