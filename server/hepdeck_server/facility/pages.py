"""Serves the built pages. They hold no data, so they need no authentication."""

from pathlib import Path

from tornado.escape import xhtml_escape
from tornado.web import StaticFileHandler

from hepdeck_model.errors import Error
from hepdeck_server.api.errors import NotFoundError
from hepdeck_server.api.operation import send_error_response
from hepdeck_server.facility.base_handler import Handler, guarded, set_safe_headers

STATIC = Path(__file__).parent / "static"


class IndexHandler(Handler):
    @guarded("anyone")
    async def get(self) -> None:
        if self.facility.authenticator.hub and not self.optional_caller:
            self.redirect("login")
            return
        try:
            page = (STATIC / "index.html").read_text(encoding="utf-8")
        except FileNotFoundError:
            send_error_response(self, Error("The app's pages are not built. In a checkout, ./run builds them."))
            return
        self.set_header("Content-Type", "text/html; charset=utf-8")
        token = f'<meta name="xsrf-token" content="{xhtml_escape(self.xsrf_token)}">'
        self.finish(page.replace("</head>", f"{token}</head>"))


class FileHandler(StaticFileHandler):
    def set_default_headers(self) -> None:
        set_safe_headers(self)
        self.set_header("Cache-Control", "no-cache")


class NotFoundHandler(Handler):
    async def prepare(self) -> None:
        send_error_response(
            self, NotFoundError(f"There is no such route. {self.facility.prefix}api/openapi.json lists them.")
        )
