import time

import pytest

import hepdeck
from hepdeck_backends.client import clusters
from hepdeck_model.records import IoCounters


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """Not the shared one, since these tests load ROOT into the workers. Each has a cache of its own."""
    cache = tmp_path_factory.mktemp("caches") / "{worker}"
    with hepdeck.start("local", name="foreign", workers=2, cache=cache) as running:
        running.wait(2)
        yield running


class Panel:
    """What the monitor would have been told since it was last cleared."""

    def __init__(self, name):
        self._name = name
        self._cursor = 0
        self.clear()

    def clear(self):
        self._cursor = self.activity().cursor

    def activity(self):
        return clusters.blocking(clusters.activity(self._name, self._cursor))

    def wait_for(self, find):
        deadline = time.monotonic() + 60
        while not (found := find(self.activity())):
            assert time.monotonic() < deadline, self.activity().tasks
            time.sleep(0.1)
        return found

    def tasks(self, label, count):
        """Waits for that many records, since they may come after the results."""

        def find(activity):
            tasks = [task for task in activity.tasks if task.label == label]
            return tasks if len(tasks) >= count else None

        return self.wait_for(find)

    def io(self, label, count):
        total = IoCounters()
        for task in self.tasks(label, count):
            total = total.plus(task)
        return total


@pytest.fixture
def panel(cluster):
    return Panel(cluster.name)


@pytest.fixture(scope="package")
def panel_of():
    return Panel
