"""Simulated samples with NanoAOD's jets, leptons, missing momentum and weights. Every file has other events."""

from functools import partial
from pathlib import Path

import numpy as np

from hepdeck_testbed.datasets.storage import dataset_paths, generate_once
from hepdeck_testbed.datasets.tree import Array, Cluster, by_falling_pt, write_events
from hepdeck_testbed.datasets.ttbar import CLUSTER_SIZE, PHYSICS, rounded

TITLE = "Simulated events from the hepdeck testbed; not recorded data"
_MEAN_COUNTS = {"Jet": 3.1, "Muon": 0.5, "Electron": 0.5}
_LEPTON_MASSES = {"Muon": 0.1057, "Electron": 0.0005}


def sample_files(files: int = 16, events: int = 300_000, *, seed: int = 0, directory: Path | None = None) -> list[Path]:
    paths = dataset_paths("simulated-samples-v1", files, events, seed, directory)
    for index, path in enumerate(paths):
        simulate = partial(_simulate, np.random.default_rng([seed, index]))
        generate_once(
            path, partial(write_events, title=TITLE, events=events, cluster_size=CLUSTER_SIZE, simulate=simulate)
        )
    return paths


def _simulate(random: np.random.Generator, events: int) -> Cluster:
    cluster: Cluster = {
        "MET_pt": rounded(random.gamma(2, 20, events)),
        "MET_phi": _angles(random, events),
        "genWeight": rounded(random.choice([-1, 1], events, p=[0.1, 0.9]) * random.normal(1, 0.05, events)),
        "Pileup_nTrueInt": rounded(random.gamma(9, 3, events)),
    }
    for name, mean in _MEAN_COUNTS.items():
        counts = random.poisson(mean, events)
        size = int(counts.sum())
        fields = PHYSICS[name](random, size)
        if name in _LEPTON_MASSES:
            fields["phi"], fields["mass"] = _angles(random, size), np.full(size, _LEPTON_MASSES[name], "f4")
            fields["charge"] = random.choice([-1, 1], size).astype("i4")
        cluster[name] = by_falling_pt(np.repeat(np.arange(events), counts), fields, events)
    return cluster


def _angles(random: np.random.Generator, size: int) -> Array:
    return rounded(random.uniform(-np.pi, np.pi, size))
