"""`./run bench --only listing`: how soon `hepdeck cache ls --json` shows a journal of very many files."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_BUILD = Path(__file__).parents[2] / "build" / "native"
_PAGE, _RUNS = 100, 3


def measure_listing(files: int = 100_000) -> Iterator[str]:
    subprocess.run(["cmake", "--build", _BUILD, "--target", "fill_journal"], stdout=subprocess.DEVNULL, check=True)
    with tempfile.TemporaryDirectory(prefix="hepdeck-bench-") as directory:
        yield f"Listing a journal of {files:,} files, whose directories are in memory. Medians of {_RUNS} runs:"
        subprocess.run([_BUILD / "fill_journal", directory, str(files)], check=True)
        firsts, ends = zip(*(_list(directory, files) for _ in range(_RUNS)), strict=True)
        yield f"  the first {_PAGE}: {statistics.median(firsts):.2f} s (target: under 2 s)"
        yield f"  all of them:   {statistics.median(ends):.2f} s"


def _list(directory: str, files: int) -> tuple[float, float]:
    """Seconds from the start of the process to a whole page of objects, and to its end."""
    began = time.perf_counter()
    with subprocess.Popen(
        ["hepdeck", "cache", "ls", "--json", "--cache", directory], stdout=subprocess.PIPE
    ) as listing:
        assert listing.stdout
        output = b""
        # The objects are flat, and these URLs hold no brace.
        while output.count(b"}") < _PAGE and (more := listing.stdout.read(4096)):
            output += more
        first = time.perf_counter() - began
        output += listing.stdout.read()
    end = time.perf_counter() - began
    if listing.returncode or len({file["url"] for file in json.loads(output) if file["bytes_cached"]}) != files:
        raise SystemExit("`hepdeck cache ls` did not list every file.")
    return first, end
