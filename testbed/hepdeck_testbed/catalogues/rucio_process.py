"""A script: fills a new Rucio database and serves it. Its arguments are a host, a port and the contents as JSON."""

import json
import sys
from typing import Any
from urllib.parse import urlsplit

from rucio.common.types import InternalAccount, InternalScope
from rucio.core import did, replica, rse
from rucio.core.scope import add_scope
from rucio.db.sqla import models, util
from rucio.db.sqla.constants import DatabaseOperationType, DIDType, RSEType
from rucio.db.sqla.session import db_session, get_engine


def _add_site(name: str, folder: str) -> str:
    kind = RSEType.TAPE if "TAPE" in name else RSEType.DISK
    site: str = rse.add_rse(name, rse_type=kind, availability_read="DOWN" not in name)
    rse.add_rse_attribute(site, "lfn2pfn_algorithm", "identity")
    url, rights = urlsplit(folder), {"read": 1, "write": 1, "delete": 1}
    implementation = "xrootd" if url.scheme == "root" else "gfal"
    protocol = {"scheme": url.scheme, "hostname": url.hostname, "port": url.port, "prefix": url.path}
    rse.add_protocol(
        site, protocol | {"impl": f"rucio.rse.protocols.{implementation}.Default", "domains": {"wan": rights}}
    )
    return site


def _fill(contents: dict[str, Any]) -> None:
    models.register_models(get_engine())
    util.create_base_vo()
    util.create_root_account()
    account, scope = InternalAccount("root"), InternalScope(contents["scope"])
    with db_session(DatabaseOperationType.WRITE) as session:
        add_scope(scope, account, session=session)
    sites = {name: _add_site(name, folder) for name, folder in contents["sites"].items()}
    for name, holders in contents["files"].items():
        for holder in holders:
            replica.add_replica(sites[holder], scope, name, 1, account, adler32="00000001")
    for name, children in contents["collections"].items():
        is_dataset = all(child in contents["files"] for child in children)
        did.add_did(scope, name, DIDType.DATASET if is_dataset else DIDType.CONTAINER, account)
        if children:
            did.attach_dids(scope, name, [{"scope": scope, "name": child} for child in children], account)


if __name__ == "__main__":
    _fill(json.loads(sys.argv[3]))
    from rucio.web.rest.flaskapi.v1.main import application

    application.run(sys.argv[1], int(sys.argv[2]), load_dotenv=False)
