import json
import os
import subprocess
import sys

import pytest

from hepdeck_cache import counters, plugin
from hepdeck_testbed.network import loopback

PROGRAM = """
import json, sys
from pathlib import Path
from hepdeck_cache import counters, spec
from hepdeck_cache.plugin import reading_through

url, dead_url, folder, state = sys.argv[1:]
folder = Path(folder)

def opened(url):
    from XRootD import client
    file = client.File()
    return file if file.open(url)[0].ok else None

if state == "loaded":
    from XRootD import client
    opened(url).read()
    # Leaves XrdCl with a connection that has its long default timeouts.
    client.File().open(dead_url, callback=lambda *_: None)
with reading_through(spec.resolve(str(folder / "one")), folder / "first"):
    inside = opened(url)
    dead = opened(dead_url)
later = opened(url)
with reading_through(spec.resolve(str(folder / "two")), folder / "second"):
    again = opened(url)
    with reading_through(spec.resolve(str(folder / "one"))):
        nested = opened(url)
sizes = [len(file.read(0, size)[1]) for file, size in [(inside, 1000), (later, 2000), (again, 4000), (nested, 1000)]]
counts = [counters.read(folder / name).bytes_from_origin for name in ("first", "second")]
from XRootD.client import EnvGetInt
print(json.dumps([dead is None, sizes, counts, EnvGetInt("ConnectionWindow")]))
"""


@pytest.mark.timeout(90)
@pytest.mark.parametrize("state", ["fresh", "loaded", "under the plug-in"])
def test_only_files_opened_inside_the_block_read_through_its_cache(cache, serve, tmp_path, state):
    with loopback.listen() as closed:
        dead_url = loopback.root_url(closed.getsockname()[1], "file")
    routed = state == "under the plug-in"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("XRD_")}
    variables |= plugin.environment(cache, tmp_path / "outer") if routed else {}
    command = [sys.executable, "-c", PROGRAM, serve(10_000).url, dead_url, tmp_path, state]
    printed = json.loads(subprocess.check_output(command, env=variables, timeout=80))
    assert printed == [True, [1000, 2000, 4000, 1000], [1000, 4000], 10 if routed else 120]
    assert counters.read(tmp_path / "outer").bytes_from_origin == (2000 if routed else 0)
    assert [len(list(tmp_path.glob(f"{name}/*/*.segment"))) for name in ("one", "two")] == [1, 1]
