"""Reads a file again when the fault may lie in one copy of it: the cached bytes, or one replica."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from hepdeck_cache import counters

type Corruption = Literal["dropped", "possible"]
""""dropped": bytes failed to decompress, and the reader has dropped the file from the cache. "possible": the file made
no sense, or the reader crashed, for which the reader may as well be to blame."""

_MAX_SUSPECTS = 3


def from_a_good_copy[T](attempt: Callable[[Mapping[str, str]], tuple[T, Corruption | None]], counters_file: Path) -> T:
    """Return the result of the first attempt that shows no corruption, or else that of the last.

    `attempt` reads through the plug-in, with the given settings added, and counts in `counters_file`.
    """
    before, suspects = counters.read(counters_file), list[str]()
    result, corruption = attempt({})
    if not corruption:
        return result
    io = counters.read(counters_file).minus(before)
    server = counters.replica(counters_file)
    if not (io.bytes_from_cache or (io.bytes_from_origin and (server or corruption == "dropped"))):
        return result
    # With cached bytes in play, the server that was open need not be the one that sent the corrupt ones.
    if server and not io.bytes_from_cache:
        suspects.append(server)
    mode = "store" if corruption == "dropped" else "bypass"
    while True:
        result, corruption = attempt({"HEPDECK_REFETCH": mode, "HEPDECK_SUSPECTS": "\n".join(suspects)})
        server = counters.replica(counters_file)
        if not (corruption and server) or server in suspects or len(suspects) == _MAX_SUSPECTS:
            return result
        suspects.append(server)
