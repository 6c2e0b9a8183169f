"""Checks the credentials that a cluster would give its workers."""

import os
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from hepdeck_server.doctor.findings import Finding, make_finding

_RENEWAL = {"x509": "Run voms-proxy-init.", "kerberos": "Run kinit."}


def findings() -> Iterator[Finding]:
    from hepdeck_backends.credentials.finder import TITLES, CredentialFinder

    present = CredentialFinder(os.environ).look()
    for kind, title in TITLES.items():
        credential = present.get(kind)
        if credential is None:
            yield make_finding("absent", title)
        elif credential.problem:
            yield make_finding("unusable", title, credential.problem)
        elif credential.expires is None:
            yield make_finding("ok", f"{title}: {credential.place}", "It does not say when it expires.")
        else:
            when = datetime.fromtimestamp(credential.expires, UTC).strftime("%Y-%m-%d %H:%M UTC")
            if (left := credential.expires - time.time()) > 0:
                hours, minutes = divmod(int(left // 60), 60)
                yield make_finding(
                    "ok", f"{title}: {credential.place}", f"It expires in {hours} h {minutes} min, at {when}."
                )
            else:
                how = _RENEWAL.get(kind, "Renew it.")
                yield make_finding("expired", f"{title}: {credential.place}", f"It expired at {when}. {how}")
