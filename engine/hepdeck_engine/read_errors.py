"""Tells a fault on the way to a file, which may be temporary, from a fault in the file itself."""

import re
from typing import Literal

from hepdeck_cache.reading.refetch import Corruption
from hepdeck_model.errors import InputError

# Only "no such file" (3011) shows that a file is missing, and not from a redirector, which says "No servers" also of a
# file whose servers are down. Every other answer of a server, and every failure of XrdCl's, may be temporary. HTTP's
# are in the cache's words, or in Davix's. A mount's are the system's.
_ORIGIN = re.compile(
    r"\[FATAL\] (?!Auth|TLS)|Socket|Operation expired|Operation interrupted|Connection (error|refused|reset|timed out)|"
    r"Invalid session|\[3(?!0(?:00|02|06|10|11|13|16|30))\d{3}\]|No servers|Could not connect|HTTP (5\d\d|408|429)|"
    r"The origin cannot be reached|changed while it was being read|The remote file is not open|"
    r"Input/output error|Stale file handle|Transport endpoint is not connected"
)
# Missing rights, or a server that we cannot trust or understand, would make every file look bad. Such a fault must
# reach the user, so no file is skipped for it.
_RIGHTS = re.compile(
    r"Auth failed|\[30(00|02|06|10|13|30)\]|HTTP (?!404|410)(\d{3}|failed)|\[(FATAL|ERROR)\] (?!Server responded)|"
    r"Permission denied|no read permission"
)
_FAILED_READ = re.compile(
    r"(?m)^(TBasket::(Read|Streamer)|TBranch\w*::Get(\w*Basket|Entry)|T\w*File::Read|TKey::Read|R__unzip)"
    r"|checksum verification failed|data corruption|Cannot (do vector )?read from"
)
_ADVICE = {
    "No servers": "A redirector says so of a missing file, and also of one whose servers are down. "
    'To go on without such files, pass on_unavailable_file="skip".',
    "Failed to initialize TLS": "XRootD needs the authorities in X509_CERT_DIR or /etc/grid-security/certificates. "
    "If X509_USER_PROXY is set, it must name a file of mode 600. Restart the kernel after you set either.",
}


def reports_failed_read(message: str) -> bool:
    """Whether ROOT's message reports a failed read.

    ROOT may only print one, and go on with an earlier entry's values.
    """
    return bool(_FAILED_READ.search(message))


class ReadError(InputError):
    """An input file that cannot be opened or read."""

    @property
    def fault(self) -> Literal["origin", "file"] | None:
        return "origin" if _ORIGIN.search(str(self)) else None if _RIGHTS.search(str(self)) else "file"

    @property
    def corruption(self) -> Corruption | None:
        """How far the fault points to a corrupt copy of the file."""
        if self.fault != "file":
            return None
        return "dropped" if reports_failed_read(str(self)) else "possible"


def with_advice(message: str) -> str:
    return "\n".join([message, *(advice for words, advice in _ADVICE.items() if words in message)])
