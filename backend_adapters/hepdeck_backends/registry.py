"""The backends, by name."""

from hepdeck_backends.backend import Backend
from hepdeck_backends.local import LocalBackend
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion

BACKENDS: dict[str, type[Backend]] = {"local": LocalBackend}


def backend_named(name: str) -> type[Backend]:
    if name not in BACKENDS:
        raise InputError(f"There is no backend {name!r}, only: {', '.join(BACKENDS)}.{suggestion(name, BACKENDS)}")
    return BACKENDS[name]
