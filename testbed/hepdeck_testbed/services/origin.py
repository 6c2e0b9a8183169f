"""A real XRootD server for one directory."""

from pathlib import Path

from hepdeck_testbed.network import loopback
from hepdeck_testbed.services.xrootd import Xrootd

_CONFIGURATION = """\
xrd.port {port}
xrd.network nodnr
xrd.protocol http:{port} libXrdHttp.so
all.adminpath {scratch}
all.pidpath {scratch}
all.export / {access}
oss.localroot {scratch}/export
"""
_AUTHORIZATION = """\
xrootd.seclib libXrdSec.so
sec.protocol unix
ofs.authorize
acc.authdb {scratch}/authdb
"""


class Origin(Xrootd):
    """Serves `directory` on loopback by root:// and http://, to anyone, until it is stopped or this process ends."""

    def __init__(self, directory: Path, *, writable: bool = True, rights: str = "") -> None:
        """With `rights`, the text of XRootD's authorization database, it serves only the Unix accounts named there."""
        super().__init__(directory)
        self.rights = rights
        self.writable = writable

    def url(self, name: str) -> str:
        return loopback.root_url(self.port, name)

    def http_url(self, name: str) -> str:
        return f"http://{loopback.HOST}:{self.port}/{name.lstrip('/')}"

    def _configuration(self, scratch: Path) -> str:
        (scratch / "authdb").write_text(self.rights)
        text = _CONFIGURATION + _AUTHORIZATION * bool(self.rights)
        return text.format(port=self.port, scratch=scratch, access="r/w" if self.writable else "r/o")
