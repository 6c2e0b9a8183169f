"""From what a user asks for to what a cluster is started with."""

from dataclasses import dataclass

from hepdeck_backends.registry import BACKENDS
from hepdeck_cache import spec
from hepdeck_model.clusters import BackendInfo, ClusterOptions, StartRequest
from hepdeck_model.errors import InputError
from hepdeck_model.shape import suggestion
from hepdeck_model.site import SiteSettings
from hepdeck_model.sizes import parse_size


@dataclass(frozen=True)
class Resolved:
    backend: str
    """A key of BACKENDS."""
    options: ClusterOptions
    site: SiteSettings
    cache: spec.Cache


def offers() -> list[BackendInfo]:
    return [
        BackendInfo(
            name=name, title=kind.title, unavailable=kind.unavailable(), options_schema=kind.Options.model_json_schema()
        )
        for name, kind in BACKENDS.items()
    ]


def resolve(request: StartRequest) -> Resolved:
    """Raises an Error for what the backend or the site does not allow. Scaling is checked here too."""
    if request.backend not in BACKENDS:
        near = suggestion(request.backend, BACKENDS)
        raise InputError(f"There is no backend {request.backend!r}, only: {', '.join(BACKENDS)}.{near}")
    options = BACKENDS[request.backend].Options.checked(request.options)
    cache = spec.resolve(options.cache, parse_size(options.cache_limit) if options.cache_limit else None)
    return Resolved(request.backend, options, SiteSettings(), cache)
