import pytest

from hepdeck_testbed.facility_app import FacilityApp


@pytest.fixture(scope="session")
def facility(tmp_path_factory):
    """With the journal `shared`, which the app reaches, and `ssd`, which only agents do. All tests share it."""
    directory = tmp_path_factory.mktemp("facility")
    settings = f"""
        agent_caches = ["ssd"]
        [caches.shared]
        directory = "{directory}/shared"
        [caches.ssd]
        directory = "{directory}/ssd"
    """
    with FacilityApp(directory, settings) as running:
        yield running
