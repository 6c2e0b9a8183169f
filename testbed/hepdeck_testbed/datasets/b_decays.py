"""Simulated candidates for a B meson that decays to three charged hadrons, as an RNTuple `DecayTree`.

The columns are among those of LHCb Open Data's B2HHH files, and momenta are in MeV. A toy: decays to three kaons or
three pions, with no resonances, on a background of random combinations.
"""

from functools import partial
from pathlib import Path

import numpy as np
import uproot

from hepdeck_testbed.datasets.kinematics import decay, moving
from hepdeck_testbed.datasets.storage import dataset_paths, generate_once
from hepdeck_testbed.datasets.tree import Array

TITLE = "Simulated B decays to three hadrons from the hepdeck testbed; not recorded data"
CLUSTER_SIZE = 10_000
B_MASS = 5279.4
ASYMMETRY = -0.04
"""(B- - B+) / (B- + B+), of the decays to three kaons."""
_KAON_MASS = 493.677
_PION_MASS = 139.570
_RESOLUTION = 0.006


def b_decay_files(files: int, events: int, *, seed: int = 0, directory: Path | None = None) -> list[Path]:
    """The paths of `files` different files of `events` candidates each, generating those that are missing."""
    paths = dataset_paths("simulated-b-decays-v1", files, events, seed, directory)
    for index, path in enumerate(paths):
        generate_once(path, partial(_write, events=events, random=np.random.default_rng([seed, index])))
    return paths


def _write(path: Path, events: int, random: np.random.Generator) -> None:
    clusters = (_simulate(random, min(CLUSTER_SIZE, events - start)) for start in range(0, events, CLUSTER_SIZE))
    with uproot.recreate(path) as file:
        ntuple = file.mkrntuple("DecayTree", next(clusters), description=TITLE)
        for cluster in clusters:
            ntuple.extend(cluster)


def _simulate(random: np.random.Generator, events: int) -> dict[str, Array]:
    real, kaons = random.random(events) < 0.45, random.random(events) < 0.5
    mass = np.where(real, B_MASS, 4900 + random.exponential(700, events))
    parent = moving(random, mass, random.gamma(2.5, 2200, events), random.uniform(2, 4.5, events))
    hadron = np.where(kaons, _KAON_MASS, _PION_MASS)
    pair, first = decay(random, parent, random.uniform(2.01 * hadron, mass - 1.01 * hadron), hadron)
    charge = np.where(random.random(events) < (1 + ASYMMETRY * (real & kaons)) / 2, -1, 1)

    columns: dict[str, Array] = {}
    tracks = zip((first, *decay(random, pair, hadron, hadron)), (charge, charge, -charge), strict=True)
    for number, (track, sign) in enumerate(tracks, 1):
        x, y, z = track[1:] * random.normal(1, _RESOLUTION, events)
        right, wrong = random.beta(6, 1, events), random.beta(1, 6, events)
        fields = {
            "PX": x,
            "PY": y,
            "PZ": z,
            "ProbK": np.where(kaons, right, wrong),
            "ProbPi": np.where(kaons, wrong, right),
            "Charge": sign.astype("i4"),
            "isMuon": (random.random(events) < 0.03).astype("i4"),
        }
        columns |= {f"H{number}_{name}": values for name, values in fields.items()}
    return columns
