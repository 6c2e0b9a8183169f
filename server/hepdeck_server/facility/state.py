"""What the handlers share."""

from dataclasses import dataclass
from pathlib import Path

from hepdeck_model import home
from hepdeck_model.facility.settings import FacilitySettings
from hepdeck_server.facility.agents.lines import Agents
from hepdeck_server.facility.callers import Callers
from hepdeck_server.facility.database import Database


@dataclass(frozen=True)
class Facility:
    settings: FacilitySettings
    database: Database
    callers: Callers
    agents: Agents
    prefix: str
    """The path of the pages. It starts and ends with a slash."""


def database_path(settings: FacilitySettings) -> Path:
    return Path(settings.directory or home.state_directory() / "facility", "facility.sqlite")
