"""Serves the built pages. They hold no data, so anyone may have them."""

from pathlib import Path

from tornado.escape import xhtml_escape
from tornado.web import StaticFileHandler

from hepdeck_model.errors import Error
from hepdeck_server.api.operation import refuse
from hepdeck_server.api.refusals import NotFoundError
from hepdeck_server.facility.handler import Handler, guarded, set_safe_headers

STATIC = Path(__file__).parent / "static"


class IndexHandler(Handler):
    @guarded("anyone")
    async def get(self) -> None:
        if self.facility.callers.hub and not self.visitor:
            self.redirect("login")
            return
        try:
            page = (STATIC / "index.html").read_text(encoding="utf-8")
        except FileNotFoundError:
            refuse(self, Error("The app's pages are not built. In a checkout, ./run builds them."))
            return
        self.set_header("Content-Type", "text/html; charset=utf-8")
        token = f'<meta name="xsrf-token" content="{xhtml_escape(self.xsrf_token)}">'
        self.finish(page.replace("</head>", f"{token}</head>"))


class FileHandler(StaticFileHandler):
    def set_default_headers(self) -> None:
        set_safe_headers(self)
        self.set_header("Cache-Control", "no-cache")


class NowhereHandler(Handler):
    async def prepare(self) -> None:
        refuse(self, NotFoundError(f"There is no such route. {self.facility.prefix}api/openapi.json lists them."))
