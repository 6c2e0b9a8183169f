"""The state that the app's handlers share, and where its database is."""

from dataclasses import dataclass
from pathlib import Path

from hepdeck_model import home
from hepdeck_model.facility.settings import FacilitySettings
from hepdeck_server.facility.agent_control.long_polls import AgentLongPolls
from hepdeck_server.facility.auth.authenticator import Authenticator
from hepdeck_server.facility.database import Database


@dataclass(frozen=True)
class FacilityState:
    settings: FacilitySettings
    database: Database
    authenticator: Authenticator
    agents: AgentLongPolls
    prefix: str
    """The path of the pages. It starts and ends with a slash."""


def database_path(settings: FacilitySettings) -> Path:
    return Path(settings.directory or home.state_directory() / "facility", "facility.sqlite")
