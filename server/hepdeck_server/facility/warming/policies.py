"""Which datasets are kept warm, where, and within what limits."""

import json
import time

from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.facility.origins import AllowedOrigin, objection
from hepdeck_model.text.sizes import format_size, parse_size
from hepdeck_server.api.errors import ForbiddenError
from hepdeck_server.facility import audit
from hepdeck_server.facility.caches import tiers
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.datasets import store as datasets
from hepdeck_server.facility.jobs import lifecycle
from hepdeck_server.facility.messages import Caller
from hepdeck_server.facility.state import FacilityState
from hepdeck_server.facility.warming.messages import WarmPolicy, WarmPolicyRequest, WarmState


def state(db: Connection, dataset: int) -> WarmState:
    datasets.by_id(db, dataset)
    found = "SELECT warm_policies.*, cache FROM warm_policies JOIN tiers ON tiers.id = tier WHERE dataset = ?"
    row = db.execute(found, (dataset,)).fetchone()
    policy = WarmPolicy.model_validate(dict(row) | {"columns": json.loads(row["columns"])}) if row else None
    return WarmState(policy=policy, time_zone=time.strftime("%Z"))


def save(db: Connection, facility: FacilityState, caller: Caller, dataset: int, wanted: WarmPolicyRequest) -> None:
    """Replace the dataset's policy. Its columns are learned anew."""
    datasets.check_right(caller, row := datasets.by_id(db, dataset))
    tier = next((each for each in tiers.states(db, facility) if each.id == wanted.tier), None)
    if not (tier and "warm" in tier.abilities):
        raise CacheError("There is no such tier that can be warmed.")
    if (rate := parse_size(wanted.rate)) > parse_size(facility.settings.warming_rate) and not caller.is_admin:
        raise InputError(f"rate: only an admin may allow more than {facility.settings.warming_rate} a second.")
    origins = list(map(AllowedOrigin.of, facility.settings.origins))
    for url, _, _ in datasets.files_of(db, row["name"]):
        if why := objection(origins, url):
            raise ForbiddenError(f"{url[:200]!r} may not be warmed: {why}.")
    _remove(db, caller, dataset)
    db.execute(
        """INSERT INTO warm_policies (dataset, tier, owner, rate, first_hour, hours, check_hours)
        VALUES (:dataset, :tier, :owner, :rate, :first_hour, :hours, :check_hours)""",
        dict(wanted) | {"dataset": dataset, "owner": caller.name, "rate": rate},
    )
    limits = f"{format_size(rate)} a second, for {wanted.hours} h from {wanted.first_hour}:00"
    audit.record(db, caller.name, "keep warm", row["name"], f"In {tier.cache}, at up to {limits}")


def end(db: Connection, caller: Caller, dataset: int) -> None:
    if _remove(db, caller, dataset):
        audit.record(db, caller.name, "stop keeping warm", datasets.by_id(db, dataset)["name"])


def _remove(db: Connection, caller: Caller, dataset: int) -> bool:
    """Remove a policy if there is one, and cancel its job, which no limit would hold any more."""
    datasets.check_right(caller, datasets.by_id(db, dataset))
    policy = db.execute("DELETE FROM warm_policies WHERE dataset = ? RETURNING job", (dataset,)).fetchone()
    if policy and db.execute("SELECT 1 FROM jobs WHERE id = ? AND state = 'running'", (policy["job"],)).fetchone():
        lifecycle.cancel(db, caller.model_copy(update={"role": "admin"}), policy["job"])
    return bool(policy)
