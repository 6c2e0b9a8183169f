"""Sets uproot up in a worker's own process, once the user's code imports it."""

import functools
import os
from typing import Any

from hepdeck_cache.reading.claims import Claim
from hepdeck_engine.hooks.imports import when_imported
from hepdeck_model.text.urls import HTTP_SCHEMES, XROOTD_SCHEMES

# The options that coffea and uproot's own functions pass on. Any other may be meant for fsspec's HTTP client.
_PASSED_ON = frozenset({"allow_missing", "custom_classes", "decompression_executor", "interpretation_executor"})


def patch_worker() -> None:
    when_imported("uproot", _read_through_cache)
    when_imported("uproot", _drop_what_fails_to_decompress)


def _read_through_cache(uproot: Any) -> None:
    """uproot's own HTTP reads would bypass the cache.

    Its own root:// reads may load the XrdCl of PyPI's xrootd, and ROOT crashes in a process with two versions of XrdCl.
    """
    choose = uproot._util.file_path_to_source_class

    @functools.wraps(choose)
    def choose_source(file: object, options: dict[str, Any]) -> Any:
        from hepdeck_cache.reading.uproot_source import PluginSource

        is_plain = options["handler"] is None and options.keys() <= uproot.open.defaults.keys() | _PASSED_ON
        if is_plain and isinstance(file, str) and file.startswith(HTTP_SCHEMES + XROOTD_SCHEMES):
            return PluginSource, file
        return choose(file, options)

    uproot._util.file_path_to_source_class = choose_source


def _drop_what_fails_to_decompress(uproot: Any) -> None:
    """Otherwise one corrupt replica would make the good ones unreadable."""
    decompress = uproot.compression.decompress

    @functools.wraps(decompress)
    def decompress_or_drop(chunk: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return decompress(chunk, *arguments, **keywords)
        except Exception:
            # The `file_path` of uproot's fsspec source lacks the server.
            url = str(getattr(chunk.source, "_file_path_orig", None) or getattr(chunk.source, "file_path", ""))
            if url.startswith(HTTP_SCHEMES + XROOTD_SCHEMES):
                Claim(os.fsencode(url)).drop_cached_bytes()
            raise

    uproot.compression.decompress = decompress_or_drop
