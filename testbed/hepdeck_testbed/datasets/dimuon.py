"""Simulated dimuon events, with the columns of CMS Open Data's Run2012BC_DoubleMuParked_Muons.root.

A toy: resonances on a continuum decay isotropically. The shares are chosen to resemble the recorded spectrum.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hepdeck_testbed.datasets.storage import dataset_paths, generate_once
from hepdeck_testbed.datasets.tree import Array, Cluster, by_falling_pt, write_events

TITLE = "Simulated dimuon events from the hepdeck testbed; not recorded data"
CLUSTER_SIZE = 25_000
_MUON_MASS = 0.10566
_RESOLUTION = 0.011


class Resonance(NamedTuple):
    """Mass and width are in GeV; share is of all muon pairs."""

    mass: float
    width: float
    share: float


RESONANCES = {
    "eta": Resonance(0.5479, 0.0, 0.002),
    "rho": Resonance(0.7753, 0.149, 0.008),
    "omega": Resonance(0.7827, 0.0087, 0.010),
    "phi": Resonance(1.0195, 0.0042, 0.013),
    "J/psi": Resonance(3.0969, 0.0, 0.130),
    "psi'": Resonance(3.6861, 0.0, 0.008),
    "Y(1S)": Resonance(9.4604, 0.0, 0.030),
    "Y(2S)": Resonance(10.0234, 0.0, 0.011),
    "Y(3S)": Resonance(10.3551, 0.0, 0.007),
    "Z": Resonance(91.188, 2.495, 0.200),
}


def dimuon_files(files: int = 8, events: int = 150_000, *, seed: int = 0, directory: Path | None = None) -> list[Path]:
    """The paths of `files` different files of `events` events each, generating those that are missing."""
    paths = dataset_paths("simulated-dimuon-v1", files, events, seed, directory)
    for index, path in enumerate(paths):
        simulate = partial(_simulate, np.random.default_rng([seed, index]))
        generate_once(
            path, partial(write_events, title=TITLE, events=events, cluster_size=CLUSTER_SIZE, simulate=simulate)
        )
    return paths


def _simulate(random: np.random.Generator, events: int) -> Cluster:
    pair = _decay(random, _pair_masses(random, events))
    # Some muons of a pair are lost, and some events have others, so that a selection has work to do.
    found = random.random(2 * events) < 0.97
    others = np.repeat(np.arange(events), random.poisson(0.3, events))
    owners = np.concatenate([np.tile(np.arange(events), 2)[found], others])
    columns = {
        "pt": (pair[0], 3 + random.exponential(5, len(others))),
        "eta": (pair[1], random.uniform(-2.4, 2.4, len(others))),
        "phi": (pair[2], random.uniform(-np.pi, np.pi, len(others))),
    }
    muons = {name: np.concatenate([paired[found], rest]).astype("f4") for name, (paired, rest) in columns.items()}
    muons["mass"] = np.full(len(owners), _MUON_MASS, "f4")
    charges = [np.repeat([1, -1], events)[found], random.choice([1, -1], len(others))]
    muons["charge"] = np.concatenate(charges).astype("i4")
    return {"Muon": by_falling_pt(owners, muons, events)}


def _pair_masses(random: np.random.Generator, pairs: int) -> Array:
    # Light-meson and heavy-flavour decays, the hump that trigger thresholds make, and the Drell-Yan tail.
    medians, spreads = np.array([0.4, 1.7, 17.0, 55.0]), np.array([0.45, 0.6, 0.65, 0.5])
    part = random.choice(4, pairs, p=[0.07, 0.3, 0.58, 0.05])
    masses = medians[part] * random.lognormal(0, spreads[part])

    shares = [each.share for each in RESONANCES.values()]
    source = random.choice(len(shares) + 1, pairs, p=[*shares, 1 - sum(shares)])
    for index, resonance in enumerate(RESONANCES.values()):
        chosen = source == index
        # A Breit-Wigner, without the far tails that no real line has.
        masses[chosen] = resonance.mass + resonance.width / 2 * np.tan(random.uniform(-1.54, 1.54, chosen.sum()))
    masses *= random.normal(1, _RESOLUTION, pairs)
    return np.asarray(np.maximum(masses, 2.001 * _MUON_MASS))


def _decay(random: np.random.Generator, mass: Array) -> tuple[Array, Array, Array]:
    """The pt, eta and phi of every pair's first muon, followed by those of the second muons."""
    pairs = len(mass)
    # A light pair passes a muon trigger only if it moves fast.
    pt = random.gamma(2, 6, pairs) + np.maximum(0, 16 - mass)
    rapidity, phi = random.uniform(-1.8, 1.8, pairs), random.uniform(-np.pi, np.pi, pairs)
    transverse_mass = np.hypot(mass, pt)
    parent = np.array([pt * np.cos(phi), pt * np.sin(phi), transverse_mass * np.sinh(rapidity)])
    energy = transverse_mass * np.cosh(rapidity)

    direction = random.normal(size=(3, pairs))
    at_rest = direction / np.linalg.norm(direction, axis=0) * np.sqrt(mass**2 / 4 - _MUON_MASS**2)
    first = at_rest + parent * ((parent * at_rest).sum(axis=0) / (mass * (energy + mass)) + 0.5)
    x, y, z = np.concatenate([first, parent - first], axis=1)
    return np.hypot(x, y), np.arcsinh(z / np.hypot(x, y)), np.arctan2(y, x)
