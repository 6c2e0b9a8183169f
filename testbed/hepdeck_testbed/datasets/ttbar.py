"""Simulated events with the shape of a CMS NanoAOD ttbar sample: 947 branches, of which an analysis reads a few.

The leptons and jets have plausible spectra. The other branches are noise of the right type, count and compressibility:
they are there to spread the wanted baskets through the file, and to make its metadata as large as a real one's.
"""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from hepdeck_testbed.datasets.storage import dataset_paths, generate_once, link_or_copy
from hepdeck_testbed.datasets.tree import Array, Cluster, by_falling_pt, collection, write_events
from hepdeck_testbed.processes.confine import find_program

TITLE = "Simulated ttbar-like events from the hepdeck testbed; not recorded data"
CLUSTER_SIZE = 20_000

# Objects in a mean event; then noise branches of floats, of integers and of flags.
_COLLECTIONS = {
    "Jet": (3.1, 22, 11, 2),
    "Muon": (0.21, 22, 8, 23),
    "Electron": (0.35, 28, 8, 14),
    "Photon": (0.4, 12, 8, 9),
    "Tau": (0.4, 18, 5, 10),
    "FatJet": (0.1, 44, 5, 3),
    "GenPart": (15.0, 4, 4, 0),
    "GenJet": (3.5, 4, 1, 1),
    "LHEPart": (6.0, 5, 3, 0),
    "SoftActivityJet": (5.0, 3, 0, 0),
    "CorrT1METJet": (3.0, 5, 0, 0),
    "SV": (1.0, 14, 1, 1),
    "Other": (1.0, 26, 6, 3),
}
_FLAT_NOISE = (76, 50, 463)


def ttbar_files(files: int = 16, events: int = 300_000, *, seed: int = 0, directory: Path | None = None) -> list[Path]:
    """The paths of `files` files of `events` events each. All are hard links to the first, which is generated once."""
    paths = dataset_paths("simulated-ttbar-v1", files, events, seed, directory)
    generate_once(paths[0], partial(_write, events=events, seed=seed))
    for path in paths[1:]:
        generate_once(path, partial(link_or_copy, paths[0]))
    return paths


def _write(path: Path, events: int, seed: int) -> None:
    draft = path.with_name("draft.root")
    write_events(draft, TITLE, events, CLUSTER_SIZE, partial(_simulate, np.random.default_rng(seed)))
    # uproot does not compress the tree's metadata, so each open would read several times what it does from a real
    # file. hadd copies the baskets as they are and writes the metadata as ROOT does.
    subprocess.run([find_program("hadd"), "-v", "0", "-fk", path, draft], check=True)


def _simulate(random: np.random.Generator, events: int) -> Cluster:
    cluster = _noise(random, events, *_FLAT_NOISE)
    for name, (mean, *noise) in _COLLECTIONS.items():
        counts = random.poisson(mean, events)
        size = int(counts.sum())
        if name in PHYSICS:
            fields = PHYSICS[name](random, size) | _noise(random, size, *noise)
            cluster[name] = by_falling_pt(np.repeat(np.arange(events), counts), fields, events)
        else:
            cluster[name] = collection(counts, _noise(random, size, *noise))
    return cluster


def _jets(random: np.random.Generator, size: int) -> dict[str, Array]:
    pt = 15 + random.lognormal(3.0, 1.0, size)
    from_b = random.random(size) < 0.25
    return {
        "pt": rounded(pt),
        "eta": rounded(random.normal(0, 1.7, size)),
        "phi": rounded(random.uniform(-np.pi, np.pi, size)),
        "mass": rounded(pt * random.lognormal(-1.8, 0.3, size)),
        "btagCSVV2": rounded(np.where(from_b, random.beta(4, 0.7, size), random.beta(1, 4, size))),
    }


def _muons(random: np.random.Generator, size: int) -> dict[str, Array]:
    return {
        "pt": rounded(3 + random.exponential(30, size)),
        "eta": rounded(random.uniform(-2.4, 2.4, size)),
        "tightId": random.random(size) < 0.75,
        "pfRelIso04_all": rounded(random.exponential(0.14, size)),
    }


def _electrons(random: np.random.Generator, size: int) -> dict[str, Array]:
    return {
        "pt": rounded(5 + random.exponential(28, size)),
        "eta": rounded(random.uniform(-2.5, 2.5, size)),
        "cutBased": random.choice(5, size, p=[0.45, 0.1, 0.08, 0.08, 0.29]).astype("i4"),
    }


PHYSICS = {"Jet": _jets, "Muon": _muons, "Electron": _electrons}


def _noise(random: np.random.Generator, size: int, floats: int, integers: int, flags: int) -> dict[str, Array]:
    return (
        {f"float{index}": rounded(random.exponential(10, size)) for index in range(floats)}
        | {f"integer{index}": random.integers(0, 6, size, "i4") for index in range(integers)}
        | {f"flag{index}": random.random(size) < 0.03 for index in range(flags)}
    )


def rounded(values: Array) -> Array:
    """Round to 11 bits of mantissa, about what NanoAOD keeps. That decides how well the file compresses."""
    bits: Array = values.astype("f4").view("u4") & np.uint32(0xFFFFF000)
    return bits.view("f4")
