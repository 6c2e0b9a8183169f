"""Simulated top-quark events and their background, with the NanoAOD columns that a lepton-and-jets selection reads.

A toy: top quarks and W bosons decay isotropically, each quark makes one jet, and radiation adds others.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hepdeck_testbed.datasets.kinematics import decay, mass_of, moving, pt_eta_phi
from hepdeck_testbed.datasets.storage import dataset_paths, generate_once
from hepdeck_testbed.datasets.tree import Array, Cluster, by_falling_pt, write_events

TITLE = "Simulated top-quark events and background from the hepdeck testbed; not recorded data"
CLUSTER_SIZE = 20_000
TOP_MASS = 172.5
_W_MASS = 80.4
_B_MASS = 4.8
_JET_RESOLUTION = 0.1


class Process(NamedTuple):
    tops: int
    """The first top quark decays to three jets, and a second gives the W boson that may make a lepton."""
    leptonic: float
    """The share of events with an electron or a muon."""
    radiated: float
    """The mean number of other jets in an event."""


PROCESSES = {
    "ttbar": Process(2, 0.30, 1.2),
    "single_top": Process(1, 0.25, 0.8),
    "wjets": Process(0, 0.67, 0.65),
}


def top_files(process: str, files: int, events: int, *, seed: int = 0, directory: Path | None = None) -> list[Path]:
    """The paths of `files` different files of `events` events each, generating those that are missing."""
    paths = dataset_paths(f"simulated-top-{process}-v1", files, events, seed, directory)
    for index, path in enumerate(paths):
        random = np.random.default_rng([seed, index, list(PROCESSES).index(process)])
        simulate = partial(_simulate, PROCESSES[process], random)
        generate_once(
            path, partial(write_events, title=TITLE, events=events, cluster_size=CLUSTER_SIZE, simulate=simulate)
        )
    return paths


def _simulate(process: Process, random: np.random.Generator, events: int) -> Cluster:
    def produced(mass: float, mean_pt: float) -> Array:
        return moving(random, mass, random.gamma(2.5, mean_pt / 2.5, events), random.normal(0, 1.1, events))

    bottom: list[Array] = []
    light: list[Array] = []
    if process.tops:
        hadronic, b = decay(random, produced(TOP_MASS, 125), _W_MASS, _B_MASS)
        bottom.append(b)
        light += decay(random, hadronic, 0, 0)
    w = produced(_W_MASS, 80 if process.tops else 25)
    if process.tops == 2:
        w, b = decay(random, produced(TOP_MASS, 125), _W_MASS, _B_MASS)
        bottom.append(b)
    lepton, _ = decay(random, w, 0, 0)
    return {"Jet": _jets(random, bottom, light, process.radiated, events), **_leptons(random, lepton, process.leptonic)}


def _jets(random: np.random.Generator, bottom: list[Array], light: list[Array], radiated: float, events: int) -> Array:
    others = np.repeat(np.arange(events), random.geometric(1 / (1 + radiated), events) - 1)
    radiation = moving(random, 5, 15 + random.exponential(35, len(others)), random.normal(0, 1.6, len(others)))
    owners = np.concatenate([np.tile(np.arange(events), len(bottom + light)), others])
    jets = np.hstack([*bottom, *light, radiation]) * random.lognormal(0, _JET_RESOLUTION, len(owners))
    from_b = np.arange(len(owners)) < len(bottom) * events
    tag = np.where(from_b, random.beta(4, 0.7, len(owners)), random.beta(1, 4, len(owners)))
    fields = dict(zip(("pt", "eta", "phi"), pt_eta_phi(jets), strict=True), mass=mass_of(jets), btagCSVV2=tag)
    found = fields["pt"] > 15
    jet: Array = by_falling_pt(owners[found], {name: each[found].astype("f4") for name, each in fields.items()}, events)
    return jet


def _leptons(random: np.random.Generator, lepton: Array, share: float) -> Cluster:
    events: int = lepton.shape[1]
    pt, eta, _ = (each.astype("f4") for each in pt_eta_phi(lepton))
    flavour = random.choice(["Muon", "Electron", ""], events, p=[share / 2, share / 2, 1 - share])
    tight = random.random(events) < 0.9
    qualities: dict[str, dict[str, Array]] = {
        "Muon": {"tightId": tight, "pfRelIso04_all": random.exponential(0.05, events).astype("f4")},
        "Electron": {"cutBased": np.where(tight, 4, 2).astype("i4")},
    }
    cluster = {}
    for name, quality in qualities.items():
        owners = np.flatnonzero((flavour == name) & (abs(eta) < 2.5))
        fields = {"pt": pt, "eta": eta} | quality
        cluster[name] = by_falling_pt(owners, {field: each[owners] for field, each in fields.items()}, events)
    return cluster
