"""Random analyses: how a kernel runs one, and what it must give, worked out without ROOT."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import uproot

import hepdeck
from hepdeck_testbed.datasets.copies import with_new_uuid
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.soak.site import CLUSTER, Site

_FILES, _EVENTS, _PARTS = 6, 100_000, 12
# A power of two, like the numbers of bins, so that no value is rounded into another bin.
_TOP = 128


@dataclass(frozen=True)
class Analysis:
    files: tuple[tuple[Path, str], ...]
    """The path of a file with the same events as each, and its URL."""
    muons: int
    bins: int
    reuse: bool

    def right_answers(self, *, has_other_versions: bool) -> list[list[int]]:
        """With `has_other_versions`, each of the federation's files may be either of its versions."""
        versions = [
            (path, other_version()) if has_other_versions and ".test:" in url else (path,) for path, url in self.files
        ]
        return [self._answer(paths) for paths in itertools.product(*versions)]

    def _answer(self, paths: Iterable[Path]) -> list[int]:
        values = np.concatenate([_momenta(path, self.muons) for path in paths])
        places = np.minimum(values.astype("f8") * self.bins // _TOP, self.bins).astype(int)
        return [int(count) for count in np.bincount(places, minlength=self.bins + 1)]

    def run(self) -> list[int] | hepdeck.Error:
        """Run in the kernel, and return the contents of the bins and the overflow."""
        try:
            events = _cluster().RDataFrame(
                "Events", [url for _, url in self.files], npartitions=_PARTS, reuse=self.reuse
            )
            spectrum = events.Filter(f"nMuon == {self.muons}").Histo1D(("pt", "", self.bins, 0, _TOP), "Muon_pt")
            return [int(spectrum.GetBinContent(index + 1)) for index in range(self.bins + 1)]
        except hepdeck.Error as error:
            return error


class Analyses:
    """Most analyses read some files that earlier ones have read, and some that are new to the caches.

    Every other file is behind the redirector.
    """

    def __init__(self, site: Site, seed: int) -> None:
        self._site = site
        self._random = Random(seed)
        self._sources = dimuon_files(_FILES, _EVENTS)
        self._served = [self._serve(number) for number in range(_FILES)]

    def next(self) -> Analysis:
        random = self._random
        self._served += [self._serve(len(self._served) + step) for step in range(random.randint(0, 3))]
        files = tuple(random.sample(self._served[-2 * _FILES :], _FILES))
        return Analysis(files, random.choice([2, 3]), random.choice([16, 32, 64, 128]), reuse=random.random() < 0.5)

    def _serve(self, number: int) -> tuple[Path, str]:
        site, source = self._site, self._sources[number % _FILES]
        name, content = f"{number}.root", with_new_uuid(source.read_bytes())
        outgoing = f"{number - 4 * _FILES}.root" if number >= 4 * _FILES else None
        if number % 2:
            site.wrong_copies.put(name, content)
            if outgoing:
                site.wrong_copies.remove(outgoing)
            return source, site.federation.url(name)
        (site.origin.directory / name).write_bytes(content)
        if outgoing:
            (site.origin.directory / outgoing).unlink()
        return source, site.link.url(name)


def other_version() -> Path:
    return dimuon_files(_FILES + 1, _EVENTS)[-1]


@functools.cache
def _cluster() -> hepdeck.Cluster:
    return hepdeck.connect(CLUSTER)


@functools.cache
def _momenta(path: Path, muons: int) -> np.ndarray:
    with uproot.open(path) as file:
        events = file["Events"].arrays(["nMuon", "Muon_pt"])
    return np.asarray(events.Muon_pt[events.nMuon == muons].to_numpy()).ravel()
