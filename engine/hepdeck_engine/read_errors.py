"""Tells a fault on the way to a file, which may be temporary, from a fault in the file itself."""

import re
from typing import Literal

from hepdeck_model.errors import InputError

# XrdCl's own failures, and the server's codes for an I/O error (3007), its own error (3012), no server (3014) and
# overload (3024). HTTP's are in the cache's words, or in Davix's.
_ORIGIN = re.compile(
    r"\[FATAL\] (?!Auth)|Socket|Operation expired|Operation interrupted|Connection (error|refused|reset|timed out)|"
    r"Invalid session|\[30(07|12|14|24)\]|Could not connect|HTTP (5\d\d|408|429)|"
    r"The origin cannot be reached|changed while it was being read|The remote file is not open"
)
# Missing rights, or a server that we cannot trust or understand, would make every file look bad. Such a fault must
# reach the user, so no file is skipped for it.
_RIGHTS = re.compile(r"Auth failed|\[3010\]|\[3030\]|HTTP (?!404|410)(\d{3}|failed)")
_FAILED_READ = re.compile(
    r"(?m)^(TBasket::(Read|Streamer)|TBranch\w*::Get(\w*Basket|Entry)|T\w*File::Read|TKey::Read|R__unzip)"
    r"|checksum verification failed|data corruption|Cannot (do vector )?read from"
)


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
