"""The server extension, in a real Jupyter server under a base URL, with real Local clusters."""

import asyncio
import contextlib
import json
import os
import re
import secrets
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest
import requests
import websocket
from bokeh.util.token import get_token_payload
from distributed.dashboard.scheduler import applications

from hepdeck_backends.client import clusters
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.supervisor import dashboard
from hepdeck_server.lab.app import HepdeckApp

BASE_URL = "/user/x/"
TIMEOUT = 120

# Lets each request say what its user may do, so that one server can stand for several sites' rules.
CONFIG = """
from jupyter_server.auth import Authorizer

class ByHeader(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return f"{action}:{resource}" not in handler.request.headers.get("X-Forbid", "").split()

c.ServerApp.authorizer_class = ByHeader
c.ServerApp.jpserver_extensions = {"jupyterlab": False, "jupyter_lsp": False}
"""


def every_verb():
    app = HepdeckApp()
    app.initialize_handlers()
    return [
        (verb, re.sub(r"\(.*?\)", "some", pattern.removeprefix("/hepdeck/api/")).replace("\\", ""))
        for pattern, handler in app.handlers
        for verb in handler.SUPPORTED_METHODS
        if verb.lower() in vars(handler)
    ]


@dataclass
class Server:
    pid: int
    address: str
    token: str
    home: Path

    def url(self, path, scheme="http"):
        return f"{scheme}://{self.address}{BASE_URL}hepdeck/api/{path}"

    def call(self, verb, path, headers=None, **body):
        headers = {"Authorization": f"token {self.token}", **(headers or {})}
        return requests.request(verb, self.url(path), headers=headers, timeout=TIMEOUT, **body)

    def start(self, name, workers=0):
        reply = self.call("POST", "clusters", json={"backend": "local", "name": name, "options": {"workers": workers}})
        assert reply.status_code == 201, reply.text
        return reply.json()

    def socket(self, path="live", subprotocols=None, **credentials):
        credentials = credentials or {"header": {"Authorization": f"token {self.token}"}}
        url = self.url(path, "ws")
        return contextlib.closing(websocket.create_connection(url, TIMEOUT, subprotocols=subprotocols, **credentials))

    def cookie(self):
        return "; ".join(f"{name}={value}" for name, value in self.call("GET", "backends").cookies.items())


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("jupyter")
    (directory / "jupyter_server_config.py").write_text(CONFIG)
    # The file that the wheel installs is what turns the extension on.
    (directory / "jupyter_server_config.d").symlink_to(Path(__file__).parents[1] / "jupyter-config")
    (directory / "site.toml").touch()
    token = secrets.token_hex()
    environment = {
        **os.environ,
        "DASK_CONFIG": str(directory / "dask"),
        "HEPDECK_HOME": str(directory / "home"),
        "HEPDECK_CONFIG": str(directory / "site.toml"),
        "JUPYTER_CONFIG_DIR": str(directory),
        "JUPYTER_RUNTIME_DIR": str(directory),
        "JUPYTER_TOKEN": token,
    }
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    with subprocess.Popen([*command, f"--ServerApp.base_url={BASE_URL}"], env=environment, cwd=directory) as process:
        try:
            yield Server(process.pid, f"127.0.0.1:{listening_port(process, directory)}", token, directory / "home")
        finally:
            process.terminate()


def listening_port(process, directory):
    while process.poll() is None:
        # Jupyter opens and closes a trial socket first; it writes this file once it listens for good.
        with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
            return json.loads((directory / f"jpserver-{process.pid}.json").read_text())["port"]
        time.sleep(0.1)
    raise AssertionError("The Jupyter server did not start.")


@pytest.fixture
def server(running_server, monkeypatch):
    monkeypatch.setenv("HEPDECK_HOME", str(running_server.home))
    yield running_server
    (running_server.home.parent / "site.toml").write_text("")

    async def stop_all():
        for status in await clusters.list_clusters():
            await clusters.stop(status.name)

    # Not through the server: clusters outlive it, and must be stopped even if a test has broken it.
    asyncio.run(stop_all())


def receive(socket, kind, wanted=lambda message: True):
    while True:
        message = json.loads(socket.recv())
        if message["type"] == kind and wanted(message):
            return message


def watch(socket, name, **query):
    socket.send(json.dumps({"type": "watch", "cluster": name, "query": query}))


def test_importing_the_package_loads_no_web_server():
    code = "import sys, hepdeck_server; print(sorted({'jupyter_server', 'tornado', 'ROOT'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(("verb", "path"), every_verb())
def test_an_anonymous_caller_is_refused(server, verb, path):
    # With a valid XSRF pair, so that it is authentication which refuses.
    headers = {"Authorization": "", "Cookie": "_xsrf=abcd", "X-XSRFToken": "abcd"}
    assert server.call(verb, path, headers, allow_redirects=False).status_code == 403
    assert server.call(verb, path, {**headers, "Cookie": f"_xsrf=abcd; {server.cookie()}"}).status_code != 403


@pytest.mark.parametrize(("verb", "path"), every_verb())
def test_the_authorizer_is_obeyed(server, verb, path):
    needed, other = ("read", "write") if verb == "GET" else ("write", "read")
    assert server.call(verb, path, {"X-Forbid": f"{needed}:hepdeck"}).status_code == 403
    assert server.call(verb, path, {"X-Forbid": f"{other}:hepdeck"}).status_code != 403


def test_a_cookie_alone_changes_nothing(server):
    assert server.call("DELETE", "clusters/some", {"Authorization": "", "Cookie": server.cookie()}).status_code == 403


def test_the_websocket_takes_a_cookie_only_from_its_own_origin(server):
    cookie = server.cookie()
    with server.socket(cookie=cookie, origin=f"http://{server.address}") as socket:
        assert receive(socket, "clusters")["clusters"] == []
    for credentials in [{"cookie": cookie, "origin": "http://elsewhere.invalid"}, {"cookie": None}]:
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            server.socket(**credentials)


def test_the_websocket_closes_on_a_message_that_it_does_not_know(server):
    with server.socket() as socket:
        socket.send('{"type": "watch", "cluster": 3}')
        while (frame := socket.recv_frame()).opcode != websocket.ABNF.OPCODE_CLOSE:
            pass
    assert int.from_bytes(frame.data[:2]) == 1007


def test_nothing_is_served_outside_the_base_url(server):
    reply = requests.get(server.url("backends").replace(BASE_URL, "/"), {"token": server.token}, timeout=TIMEOUT)
    assert reply.status_code == 404


def test_the_description_covers_every_verb(server):
    description = server.call("GET", "openapi.json").json()
    described = {
        (verb.upper(), re.sub("{.*?}", "some", path[1:]))
        for path, item in description["paths"].items()
        for verb in item
    }
    assert described | {("GET", "openapi.json")} == set(every_verb())
    assert description["servers"] == [{"url": "/user/x/hepdeck/api"}]


def test_backends_come_with_the_schema_of_their_options(server):
    backends = {backend["name"]: backend for backend in server.call("GET", "backends").json()["backends"]}
    assert backends["local"]["options_schema"]["properties"]["workers"]["type"] == "integer"


def test_a_broken_configuration_file_is_named(server):
    (server.home.parent / "site.toml").write_text("[profiles")
    reply = server.call("GET", "backends")
    assert reply.status_code in (400, 409)
    assert "site.toml" in reply.json()["message"]


def test_a_preview_gives_the_script_and_starts_nothing(server):
    assert "hepdeck_backends.worker" in server.call("POST", "preview", json={"backend": "local"}).json()["script"]
    assert server.call("POST", "preview", json={"backend": "local", "options": {"workers": -1}}).status_code == 400
    assert server.call("GET", "clusters").json() == {"clusters": []}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        (b'{"backend": "local", "options": {"idle_minutes": NaN}}', "not JSON"),
        (b'{"backend": "\\ud800"}', "not JSON"),
        (b"[]", "JSON object"),
        (b"{}", "backend"),
        (b'{"backend": "100%s"}', "100%s"),
        (b'{"backend": "local", "name": "../up"}', "name"),
        (b'{"backend": "local", "options": []}', "options"),
        (b'{"backend": "local", "options": {"workers": -1}}', "workers"),
        (b'{"backend": "local", "options": {"wokers": 1}}', "Did you mean 'workers'?"),
        (b'{"backend": "local", "options": {"cache_limit": "2"}}', "not a size"),
    ],
)
def test_a_bad_request_to_start_is_told_what_is_wrong(server, body, named):
    reply = server.call("POST", "clusters", data=body)
    assert reply.status_code == 400
    assert named in reply.json()["message"]
    assert server.call("GET", "clusters").json() == {"clusters": []}


@pytest.mark.parametrize("verb", ["GET", "PATCH", "DELETE"])
@pytest.mark.parametrize("name", ["absent", "..%2Fhome", "%00", pytest.param("x" * 300, id="long")])
def test_an_unknown_cluster_is_not_found(server, verb, name):
    assert server.call(verb, f"clusters/{name}", json={"workers": 1}).status_code == 404


@pytest.mark.slow
def test_a_cluster_is_started_listed_scaled_and_stopped(server):
    assert server.start("mine")["state"] == "running"
    assert [cluster["name"] for cluster in server.call("GET", "clusters").json()["clusters"]] == ["mine"]

    taken = server.call("POST", "clusters", json={"backend": "local", "name": "mine", "options": {"workers": 0}})
    assert taken.status_code == 409
    assert "mine" in taken.json()["message"]

    setup = server.call("GET", "clusters/mine/setup").json()
    options = {option["title"]: option["text"] for option in setup["options"]}
    assert (setup["backend"], setup["profile"], options["Stop when idle for (minutes)"]) == ("Local", None, "120")
    assert "Workers" not in options

    assert server.call("PATCH", "clusters/mine", json={"workers": "many"}).status_code == 400
    assert server.call("PATCH", "clusters/mine", json={"workers": 1}).json()["requested"] == 1
    assert server.call("GET", "clusters/mine").json()["requested"] == 1
    adaptive = {"workers": 3, "min_workers": 0}
    assert server.call("PATCH", "clusters/mine", json=adaptive).json()["scale"] == adaptive

    assert server.call("DELETE", "clusters/mine").status_code == 204
    assert server.call("GET", "clusters/mine").status_code == 404
    assert not [mapped for mapped in psutil.Process(server.pid).memory_maps() if "libCling" in mapped.path]


@pytest.mark.slow
def test_a_stop_spares_a_later_cluster_of_the_same_name(server):
    first = server.start("again")["started"]
    assert server.call("DELETE", f"clusters/again?started={first}").status_code == 204
    second = server.start("again")["started"]
    assert "nothing was stopped" in server.call("DELETE", f"clusters/again?started={first}").json()["message"]
    assert server.call("DELETE", f"clusters/again?started={second}").status_code == 204


@pytest.mark.slow
def test_the_websocket_follows_a_name_from_one_cluster_to_the_next(server):
    with server.socket() as socket:
        watch(socket, "again")
        for _ in range(2):
            server.start("again")
            assert receive(socket, "picture")["picture"]["runs"] == []
            server.call("DELETE", "clusters/again")
            receive(socket, "clusters", lambda message: not message["clusters"])


@pytest.mark.slow
def test_a_new_websocket_gets_the_history_and_only_what_it_asks_for(server):
    server.start("watched")
    with server.socket() as socket:
        receive(socket, "ended")
        feeder = [sys.executable, "-m", "benchmarks.parts.feeder", "watched", "2", "cold:8:1"]
        run = json.loads(subprocess.check_output(feeder, cwd=Path(__file__).parents[2]))
        assert receive(socket, "ended")["runs"][0]["id"] == run["id"]

    with server.socket() as socket:
        watch(socket, "watched", first_lane=0)
        picture = receive(socket, "picture")["picture"]
    assert picture["runs"] == [{**run, "files_skipped": 0}] == server.call("GET", "runs").json()["runs"]
    assert (picture["timeline"]["done"], picture["charts"]) == (8, {})
    tasks = [server.call("GET", f"clusters/watched/task?serial={serial}") for serial in range(9)]
    assert sum(task.json()["bytes_from_origin"] for task in tasks[:8]) == run["bytes_from_origin"]
    assert tasks[8].status_code == 409

    progress = server.call("GET", f"clusters/watched/runs/{run['id']}").json()
    assert (progress["running"], progress["text"].split(":")[0]) == (False, "Run done")
    assert server.call("GET", f"clusters/gone/runs/{run['id']}").json() == progress
    assert server.call("GET", f"clusters/watched/runs/{run['id'][1:]}").status_code == 404


@pytest.mark.parametrize("path", ["runs?first=-1", "runs/export?format=xls", "clusters/some/task?serial=1e99"])
def test_a_bad_query_is_refused(server, path):
    assert server.call("GET", path).status_code == 400


def test_the_routes_that_come_with_dasks_extension_refuse_an_anonymous_caller(server):
    root, port = f"http://{server.address}{BASE_URL}", server.address.split(":")[1]
    anonymous = {"Cookie": "_xsrf=abcd", "X-XSRFToken": "abcd"}
    for verb, path in [
        ("GET", "dask/clusters"),
        ("PUT", "dask/clusters"),
        ("GET", f"dask/dashboard-check/{quote(root, safe='')}"),
        ("GET", "dask/dashboard/a-b-c-d-e/status"),
        ("GET", f"proxy/{port}{BASE_URL}api"),
        ("GET", "server-proxy/servers-info"),
    ]:
        reply = requests.request(verb, root + path, headers=anonymous, allow_redirects=False, timeout=TIMEOUT)
        assert reply.status_code == 403 or reply.headers["Location"].startswith(f"{BASE_URL}login"), path


def test_dasks_extension_starts_no_cluster_without_authentication(server):
    url = f"http://{server.address}{BASE_URL}dask/clusters"
    reply = requests.put(url, params={"token": server.token}, timeout=TIMEOUT)
    assert "Start clusters in the hepdeck sidebar" in reply.json()["message"]


@pytest.mark.slow
def test_the_end_of_a_log_is_read_within_bounds(server):
    server.start("mine")
    files = ClusterDirectory("mine")
    files.log("job-7").write_text("x" * 2_000_000 + "\none\ntwo\n")
    assert server.call("GET", "clusters/mine/logs").json() == {"logs": ["supervisor", "job-7"]}
    assert "listens" in server.call("GET", "clusters/mine/logs/supervisor").json()["text"]
    assert server.call("GET", "clusters/mine/logs/job-7?lines=2&other").json() == {"text": "one\ntwo"}
    assert len(server.call("GET", "clusters/mine/logs/job-7").json()["text"]) == 1_000_000
    for bad in ["job-7?lines=0", "job-7?lines=10001", "job-7?lines=all", "job-8", "..%2Fmine%2Fjob-7", "tls.pem"]:
        assert server.call("GET", f"clusters/mine/logs/{bad}").status_code == 400, bad


def dashboard_session(server):
    page = server.call("GET", "clusters/mine/dashboard/", params={"token": server.token})
    assert page.url.endswith("/dashboard/status")
    return ["bokeh", re.search(r'"token":"([^"]+)"', page.text)[1]]


@pytest.mark.slow
def test_the_dashboard_opens_on_first_use_and_only_to_the_secret(server):
    server.start("mine")
    supervisor = ClusterDirectory("mine").read().supervisor()

    def listening():
        return {"{}:{}".format(*each.laddr) for each in supervisor.net_connections() if each.status == "LISTEN"}

    before = listening()
    assert server.call("GET", "clusters/mine/dashboard/status", {"Authorization": ""}).status_code == 403
    panes = server.call("GET", "clusters/mine/dashboard/individual-plots.json").json()
    assert set(panes.values()) <= applications.keys()
    assert listening() == before
    session = dashboard_session(server)
    access = asyncio.run(dashboard.access("mine"))
    assert listening() - before == {access.address}
    assert access.address.startswith("127.0.0.1:")

    for page in ["status", "static/js/bokeh.min.js", "statics/css/base.css", "info/main/logs.html"]:
        for secret, status in [(None, 403), ("", 403), ("é", 403), (access.secret[:-1], 403), (access.secret, 200)]:
            headers = {dashboard.SECRET_HEADER: secret}
            reply = requests.get(f"http://{access.address}/{page}", headers=headers, timeout=TIMEOUT)
            assert reply.status_code == status, page
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        websocket.create_connection(f"ws://{access.address}/status/ws", TIMEOUT, subprotocols=session)


@pytest.mark.slow
def test_the_dashboard_is_relayed_only_to_the_user_and_tells_no_secret(server):
    server.start("mine")
    path, session, cookie = "clusters/mine/dashboard/status", dashboard_session(server), server.cookie()
    for credentials in [{"cookie": cookie, "origin": "http://elsewhere.invalid"}, {"cookie": None}]:
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            server.socket(f"{path}/ws", session, **credentials)

    page = server.call("GET", path, {"Cookie": cookie}, params={"token": server.token, "key": "passed on"})
    embedded = str(get_token_payload(re.search(r'"token":"([^"]+)"', page.text)[1]))
    assert "passed on" in embedded
    for secret in [asyncio.run(dashboard.access("mine")).secret, server.token, "username-"]:
        assert secret not in embedded + page.text

    with server.socket(f"{path}/ws", session, cookie=cookie, origin=f"http://{server.address}") as socket:
        assert json.loads(socket.recv())["msgtype"] == "ACK"
        server.call("DELETE", "clusters/mine")
        while socket.recv_frame().opcode != websocket.ABNF.OPCODE_CLOSE:
            pass
    assert server.call("GET", path).status_code == 404


@pytest.mark.slow
def test_the_dashboard_of_a_cluster_on_another_host_is_not_sought_on_this_one(server):
    server.start("mine")
    files = ClusterDirectory("mine")
    record = files.read()
    files.write(
        record.model_copy(update={"host": "login-2", "address": record.address.replace("127.0.0.1", "localhost")})
    )
    try:
        reply = server.call("GET", "clusters/mine/dashboard/status")
    finally:
        files.write(record)
    assert (reply.status_code, reply.headers["Content-Type"]) == (409, "text/plain; charset=utf-8")
    assert "runs on login-2. Open its dashboard from" in reply.text
