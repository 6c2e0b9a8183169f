import pytest

import hepdeck
from hepdeck_model.records import IoCounters
from hepdeck_testbed.telemetry import Telemetry
from hepdeck_testbed.waiting import until


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """A separate cluster, since these tests load ROOT into the workers. Each worker has a cache of its own."""
    cache = tmp_path_factory.mktemp("caches") / "{worker}"
    with hepdeck.start("local", name="other-tools", workers=2, cache=cache) as running:
        running.wait(2)
        yield running


class LabelledTelemetry(Telemetry):
    """Finds other tools' tasks by their label."""

    def wait_for_tasks(self, label, count):
        """Wait for at least `count` records, since they may arrive after the tasks' results."""

        def find():
            tasks = [task for task in self.tasks() if task.label == label]
            return tasks if len(tasks) >= count else None

        return until(find, 60)

    def wait_for_samples(self, find):
        """Return the first true value that `find` gives for the samples so far."""
        return until(lambda: find(self.samples()), 60)

    def io(self, label, count):
        total = IoCounters()
        for task in self.wait_for_tasks(label, count):
            total = total.plus(task)
        return total


@pytest.fixture
def telemetry(cluster):
    return LabelledTelemetry(cluster.name)


@pytest.fixture(scope="package")
def telemetry_of():
    return LabelledTelemetry
