"""Datasets by name, from the facility's register or a catalogue."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from hepdeck_backends.catalogues import lookup
from hepdeck_model.errors import InputError
from hepdeck_model.facility.datasets import Definition


@dataclass(frozen=True, repr=False)
class Dataset:
    """A named dataset, made by `dataset` for `Cluster.RDataFrame`."""

    name: str
    files: Sequence[str]
    """One URL for each file."""
    trees: Sequence[str]
    """One name for all files, or one for each. Empty for a catalogue's dataset that was given no tree."""
    metadata: Mapping[str, int | float | str]
    replicas: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a URL in `files`, the other URLs of that file, in the order in which they are tried."""

    def __repr__(self) -> str:
        return f"<hepdeck.Dataset {self.name!r}: {len(self.files):,} file{'s' * (len(self.files) != 1)}>"


def dataset(name: str, tree: str | None = None, *, available_only: bool = False) -> Dataset:
    """The dataset "rucio:SCOPE:NAME" or "opendata:RECORD", or the one that has this name in the facility's register.

    `tree` names the TTree or RNTuple to read, which a catalogue does not know.
    A catalogue's file that cannot be read now, such as one on tape, is an error. `available_only=True` leaves it out.
    """
    if not isinstance(name, str):
        raise InputError(f"A dataset's name is text, such as 'opendata:12341' or 'rucio:SCOPE:NAME', not {name!r}.")
    if not isinstance(available_only, bool):
        raise InputError(f"available_only is True or False, not {available_only!r}.")
    found = lookup.find(name, _say, available_only=available_only)
    named = Dataset(found.name, found.files, found.trees, found.metadata, found.replicas)
    return named if tree is None else _with_tree(named, tree)


def engine_arguments(args: tuple[object, ...]) -> tuple[object, ...]:
    """Return the arguments of `Cluster.RDataFrame` with any datasets as Definitions. ROOT's own stay as they are."""
    given = [each for arg in args for each in (arg if isinstance(arg, list | tuple) else [arg])]
    datasets = [each for each in given if isinstance(each, Dataset)]
    if not datasets:
        return args
    if isinstance(tree := args[0], str):
        given, datasets = given[1:], [_with_tree(each, tree) for each in datasets]
    if len(datasets) < len(given):
        raise InputError("A dataset knows its files, so give it only with other datasets, and perhaps a tree's name.")
    for name, times in Counter(each.name for each in datasets).items():
        if times > 1:
            raise InputError(f"The dataset {name!r} is given {times} times.")
    for each in datasets:
        if not each.trees:
            raise InputError(f"{each.name} comes with no tree's name. Give one, as in RDataFrame('Events', dataset).")
    _remark_on_overlap(datasets)
    return tuple(Definition(**asdict(each)) for each in datasets)


def _remark_on_overlap(datasets: list[Dataset]) -> None:
    """Warn of a file in two datasets with the same trees, as in a container and one of its parts."""
    owners: dict[tuple[str, frozenset[str]], str] = {}
    for each in datasets:
        trees = frozenset(each.trees)
        for url in (url for file in each.files for url in (file, *each.replicas.get(file, ()))):
            if (owner := owners.setdefault((url, trees), each.name)) != each.name:
                _say(f"{owner!r} and {each.name!r} both have {url}, whose entries count once in each.")
                return


def _say(remark: str) -> None:
    print(f"hepdeck: {remark}", file=sys.stderr)


def _with_tree(named: Dataset, tree: str) -> Dataset:
    if not (isinstance(tree, str) and tree.strip()):
        raise InputError(f"A tree is given by its name, such as 'Events', not as {tree!r}.")
    if len(set(named.trees)) > 1:
        raise InputError(f"The files of {named.name!r} have trees of different names, so give it without a tree.")
    return replace(named, trees=[tree.strip()])
