"""`./run facility`: the facility under a real JupyterHub, with an origin, a shared journal, an XCache and MinIO.

It runs until Ctrl-C. With --json it prints one line for a program, and runs until its input ends.
With --accounts, which needs root, each user is a Unix account of their own, and an agent has a cache of its own.
"""

import argparse
import asyncio
import grp
import json
import os
import secrets
import signal
import sys
import tempfile
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import requests

from hepdeck_cache import spec
from hepdeck_cache.xcache.monitoring import Collector
from hepdeck_server.facility import tokens
from hepdeck_server.facility.database import Database
from hepdeck_server.facility.messages import Caller
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.network import loopback
from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.processes.daemon import Daemon
from hepdeck_testbed.quick_root import QUICK_ROOT
from hepdeck_testbed.services.facility_app import HEPDECK
from hepdeck_testbed.services.minio import Minio
from hepdeck_testbed.services.origin import Origin
from hepdeck_testbed.services.xcache import XCache

_CHECKOUT = Path(__file__).parents[3]
_INHERITED = (
    "PATH",
    "CONDA_PREFIX",
    "CONDA_BUILD_SYSROOT",
    "ROOTSYS",
    "PYTHONPATH",
    "JUPYTER_PATH",
    *QUICK_ROOT,
)

# Every Linux has these accounts. The third is not in the group, and only the first may read the last two files.
_GROUP = 61000
_ACCOUNTS = {"user-a": ("daemon", [_GROUP]), "user-b": ("bin", [_GROUP]), "user-c": ("nobody", [])}
_RIGHTS = "u root / rl\nu daemon / rl\nu * /part-00.root rl /part-01.root rl\n"

_SITE = """
[facility]
url = "{url}/services/hepdeck"
directory = "{folder}/facility"
origins = ["{origin}"]
scan_seconds = 5
report_seconds = 2
agent_caches = ["ssd"]

[caches.shared]
directory = "{folder}/shared"
group = "{group}"

[caches.xcache.xcache]
url = "{xcache}"
origins = ["{origin}"]
directory = "{folder}/xcache"
statistics = "{folder}/xcache.json"

[caches.bucket.bucket]
url = "{bucket}"

[caches.columns.columns]
location = "{folder}/columns"
group = "{group}"
"""
_OF_THE_AGENT = """
[caches.ssd]
directory = "{folder}/ssd"
"""


def _free_url() -> str:
    with loopback.listen() as free:
        return f"http://{loopback.HOST}:{free.getsockname()[1]}"


def _start(stack: ExitStack, *, has_accounts: bool) -> dict[str, object]:
    folder = Path(
        stack.enter_context(tempfile.TemporaryDirectory(prefix="hepdeck-facility-", ignore_cleanup_errors=True))
    )
    paths = dimuon_files(4, 100_000)
    origin = stack.enter_context(Origin(paths[0].parent, writable=False, rights=_RIGHTS * has_accounts))
    relay = stack.enter_context(Relay(origin, round_trip=0.02, rate=8e6))
    collector = stack.enter_context(Collector(folder / "xcache.json", loopback.HOST, 0))
    collecting = threading.Thread(target=collector.serve, args=(stop := threading.Event(),))
    collecting.start()
    stack.callback(collecting.join)
    stack.callback(stop.set)
    xcache = stack.enter_context(XCache(folder / "xcache", relay, collector=collector.port))
    minio = stack.enter_context(Minio(folder / "minio"))

    url, group = _free_url(), str(_GROUP) if has_accounts else grp.getgrgid(os.getgid()).gr_name
    spec.prepare(spec.Cache(folder / "shared", 1_000_000_000, group=group))
    places = {"origin": relay.url(""), "xcache": xcache.address, "bucket": minio.make_bucket()}
    (folder / "site.toml").write_text(
        (_SITE + _OF_THE_AGENT * has_accounts).format(url=url, folder=folder, group=group, **places)
    )
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    variables |= {
        **minio.environment,
        "HEPDECK_CONFIG": str(folder / "site.toml"),
        "HEPDECK_HOME": str(folder / "home"),
    }
    given = {
        "folder": str(folder),
        "passed_on": list(variables),
        "shipped": str(_CHECKOUT / "docs/deploy/jupyterhub_config.py"),
        "proxy_command": str(_CHECKOUT / "node_modules/.bin/configurable-http-proxy"),
        "password": secrets.token_urlsafe(12),
        "url": url,
        "accounts": _ACCOUNTS if has_accounts else {},
        **{name: _free_url() for name in ("hub", "proxy", "service")},
    }
    command = [sys.executable, "-m", "jupyterhub", "--config", str(Path(__file__).with_name("hub_config.py"))]
    hub = Daemon(command, variables | {"HEPDECK_DEMONSTRATION": json.dumps(given)}, folder / "jupyterhub.log")
    stack.enter_context(hub).wait_until(lambda: _answers(f"{url}/services/hepdeck/health"))
    if has_accounts:
        _prepare_for_accounts(stack, folder, variables)
    return {
        "url": url,
        "folder": str(folder),
        "variables": variables,
        "password": given["password"],
        "files": [relay.url(path.name) for path in paths],
        "log": str(hub.log),
    }


def _prepare_for_accounts(stack: ExitStack, folder: Path, variables: dict[str, str]) -> None:
    folder.chmod(0o755)
    (folder / "columns").mkdir()
    os.chown(folder / "columns", 0, _GROUP)
    (folder / "columns").chmod(0o2770)
    spec.prepare(spec.Cache(folder / "ssd", 1_000_000_000))
    with closing(Database(folder / "facility/facility.sqlite")) as database:
        token = asyncio.run(database.write(tokens.issue, "testbed", Caller(name="node1", role="agent")))
    command = [*HEPDECK, "facility", "agent", "ssd"]
    stack.enter_context(Daemon(command, variables | {"HEPDECK_FACILITY_TOKEN": token}, folder / "agent.log"))


def _answers(url: str) -> bool:
    with suppress(requests.RequestException):
        return requests.get(url, timeout=5, allow_redirects=False).status_code == requests.codes.ok
    return False


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run facility", description="Show the facility app under JupyterHub.")
    parser.add_argument("--json", action="store_true", help="print one line for a program, and end with the input")
    parser.add_argument("--accounts", action="store_true", help="give each user a Unix account, and add an agent")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        started = _start(stack, has_accounts=arguments.accounts)
        if arguments.json:
            print(json.dumps(started), flush=True)
            sys.stdin.read()
            return
        print(f"The facility: {started['url']}/services/hepdeck/\nJupyterLab:   {started['url']}/")
        print(f"Sign in as admin, user-a or user-b, with the password {started['password']}")
        print('Start a Local cluster with the cache "shared", "xcache" or "bucket". These simulated files have Events:')
        print(
            f"{json.dumps(started['files'], indent=2)}\nCtrl-C ends it, and removes all that it has stored.", flush=True
        )
        signal.pause()


if __name__ == "__main__":
    main()
