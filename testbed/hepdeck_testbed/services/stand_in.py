"""An HTTP server with fixed answers, in place of a service that cannot run here."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Self

from hepdeck_testbed.network import loopback

type Answer = tuple[int, object]
"""A status and a body. Text is sent as a web page, and anything else as JSON."""


class StandIn:
    """Answers on loopback inside `with`. `answers` is by path, and may be changed meanwhile."""

    def __init__(self, answers: dict[str, Answer], otherwise: Answer = (404, {})) -> None:
        self.answers, self.otherwise = answers, otherwise
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, body = stand_in.answers.get(self.path.partition("?")[0], stand_in.otherwise)
                content = (body if isinstance(body, str) else json.dumps(body)).encode()
                self.send_response(status)
                self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_: object) -> None:
                pass

        self._server = HTTPServer((loopback.HOST, 0), Handler)
        self.url = f"http://{loopback.HOST}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
