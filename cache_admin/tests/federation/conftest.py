import io
import itertools
import random

import numpy as np
import pytest
import uproot

_numbers = itertools.count()
IMPATIENT = {"XRD_CONNECTIONWINDOW": "2"}


class Replicated:
    """A ROOT file on both data servers, whose replicas have different times."""

    def __init__(self, federation, **where):
        self.name = f"{next(_numbers)}.root"
        self.url = federation.url(self.name)
        self.content = root_file()
        federation.put(self.name, self.content, **where)


def root_file():
    """Return a new file. All have one size."""
    with uproot.recreate(memory := io.BytesIO(), compression=None) as file:
        file.mktree("t", {"x": "uint8"}).extend({"x": np.frombuffer(random.randbytes(200_000), "uint8")})
        return memory.getvalue()


@pytest.fixture
def new_content():
    return root_file


@pytest.fixture
def put():
    return Replicated


@pytest.fixture
def file(federation):
    return Replicated(federation)


@pytest.fixture
def reader(hosts, start_reader):
    return start_reader(variables=IMPATIENT)
