"""Datasets from the facility's register."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from hepdeck_backends.facility_client import register
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.errors import InputError
from hepdeck_model.facility.dataset_formats import as_root_specification
from hepdeck_model.facility.datasets import Definition


@dataclass(frozen=True, repr=False)
class Dataset:
    """A registered dataset, made by `dataset` for `Cluster.RDataFrame`."""

    name: str
    files: Sequence[str]
    trees: Sequence[str]
    """One name for all files, or one for each."""
    metadata: Mapping[str, int | float | str]

    def __repr__(self) -> str:
        return f"<hepdeck.Dataset {self.name!r}: {len(self.files):,} file{'s' * (len(self.files) != 1)}>"


def dataset(name: str) -> Dataset:
    """The dataset that has this name in the facility's register."""
    found = blocking(register.definition_or_copy(name))
    return Dataset(found.name, found.files, found.trees, found.metadata)


def datasets_among(args: tuple[object, ...]) -> list[Dataset]:
    """Return the datasets that `Cluster.RDataFrame` was given, singly or in lists; none for ROOT's own arguments."""
    given = [each for arg in args for each in (arg if isinstance(arg, list | tuple) else [arg])]
    datasets = [each for each in given if isinstance(each, Dataset)]
    if datasets and len(datasets) < len(given):
        raise InputError("A dataset knows its tree and files, so give it alone or with other datasets.")
    for name, times in Counter(each.name for each in datasets).items():
        if times > 1:
            raise InputError(f"The dataset {name!r} is given {times} times.")
    return datasets


@contextmanager
def specification_of(datasets: list[Dataset]) -> Iterator[str]:
    """Yield the path of a temporary specification in which each dataset is a sample."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
        file.write(as_root_specification(Definition(**asdict(each)) for each in datasets))
        file.flush()
        yield file.name
