"""Files with the columns that ROOT's physics tutorials read from CMS's and ATLAS's open data.

The values are random, and only spread so that some events pass each tutorial's cuts.
"""

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

type Spread = dict[str, tuple[float, float]]
"""The lowest and highest value of each column."""

_TURN = (-np.pi, np.pi)


def write_cms(path: Path, events: int = 3000) -> None:
    random, columns = np.random.default_rng(1), {}
    for lepton, isolation in (("Muon", "pfRelIso04_all"), ("Electron", "pfRelIso03_all")):
        spread = {"pt": (10, 55), "eta": (-1.0, 1.0), "phi": _TURN, "mass": (0, 0.1), isolation: (0, 0.3)}
        spread |= {"dxy": (0, 0.1), "dz": (0, 0.1), "dxyErr": (0.1, 1), "dzErr": (0.1, 1)}
        counts = random.choice([2, 4], events)
        columns[lepton] = _objects(
            random, counts, spread, charge=random.choice(np.array([-1, 1], np.int32), counts.sum())
        )
    _write(path, "Events", columns)


def write_atlas(path: Path, events: int = 3000) -> None:
    random = np.random.default_rng(2)
    shared: Spread = {"pt": (2e4, 8e4), "eta": (-1.0, 1.0), "phi": _TURN, "E": (8e4, 9e4)}
    shared |= {"ptcone30": (0, 1e3), "etcone20": (0, 1e3)}
    track = {"trackd0pvunbiased": (0, 1), "tracksigd0pvunbiased": (1, 2), "z0": (0, 0.4)}
    leptons, photons = random.choice([1, 4], events), np.full(events, 2)
    kinds = {
        "type": random.choice(np.array([11, 13], np.uint32), leptons.sum()),
        "charge": random.choice(np.array([-1, 1], np.int32), leptons.sum()),
    }
    columns: dict[str, Any] = {
        "lep": _objects(
            random,
            leptons,
            shared | track | {"pt": (1e4, 6e4), "E": (3e4, 4e4)},
            isTightID=np.ones(leptons.sum(), bool),
            **kinds,
        ),
        "photon": _objects(random, photons, shared, isTightID=np.ones(2 * events, bool)),
        "jet": _objects(
            random, photons, shared | {"eta": (-3, 3), "E": (2e5, 3e5), "jvt": (0.6, 1), "MV2c10": (0.6, 1)}
        ),
    }
    factors = ("PHOTON", "PhotonTRIGGER", "PILEUP", "ELE", "MUON", "LepTRIGGER", "BTAG")
    spread = {f"scaleFactor_{name}": (0.9, 1.1) for name in factors} | {
        "mcWeight": (0.5, 1),
        "met_et": (2e4, 9e4),
        "met_phi": _TURN,
    }
    columns |= {name: random.uniform(low, high, events).astype(np.float32) for name, (low, high) in spread.items()}
    _write(path, "mini", columns | {f"trig{name}": random.random(events) < 0.9 for name in "PEM"})


def _objects(random: np.random.Generator, counts: Any, spread: Spread, **others: Any) -> Any:
    floats = {name: random.uniform(*edges, counts.sum()).astype(np.float32) for name, edges in spread.items()}
    return ak.unflatten(ak.zip(floats | others), counts)


def _write(path: Path, name: str, columns: dict[str, Any]) -> None:
    with uproot.recreate(path) as file:
        types = {
            column: values.dtype if isinstance(values, np.ndarray) else values.type
            for column, values in columns.items()
        }
        file.mktree(name, types).extend(columns)
