"""The eight queries of the ADL benchmark, for coffea."""

import time
from functools import partial
from typing import Any

from benchmarks.adl import UPPER_EDGE
from benchmarks.analysis import Results


def timed_query(side: Any, paths: list[str], number: int) -> tuple[float, Results]:
    """`side` is a stock side, whose Dask cluster coffea uses."""
    from coffea import processor
    from coffea.nanoevents import NanoAODSchema

    class Schema(NanoAODSchema):  # type: ignore[misc]
        error_missing_event_ids = warn_missing_crossrefs = False

    began = time.perf_counter()
    executor = processor.DaskExecutor(client=side.client, status=False)
    runner = processor.Runner(executor=executor, schema=Schema, chunksize=500_000)
    found = runner({"all": paths}, partial(_filled, number), treename="Events")
    return time.perf_counter() - began, {"h": found["h"].values(flow=True).tolist()}


def _filled(number: int, events: Any) -> dict[str, Any]:
    import awkward as ak
    import hist

    histogram = hist.Hist.new.Reg(100, 0, UPPER_EDGE).Double()
    return {"h": histogram.fill(ak.flatten(_plotted(events, number), axis=None))}


def _plotted(events: Any, number: int) -> Any:
    import awkward as ak

    jets = events.Jet
    match number:
        case 1:
            return events.MET.pt
        case 2:
            return jets.pt
        case 3:
            return jets.pt[abs(jets.eta) < 1]
        case 4:
            return events.MET.pt[ak.sum(jets.pt > 40, axis=1) >= 2]
        case 5:
            first, second = ak.unzip(ak.combinations(events.Muon, 2))
            mass = (first + second).mass
            return events.MET.pt[ak.any((first.charge != second.charge) & (mass > 60) & (mass < 120), axis=1)]
        case 6:
            cartesian = {"x": jets.x, "y": jets.y, "z": jets.z, "t": jets.t}
            momenta = ak.zip(cartesian, with_name="LorentzVector", behavior=events.behavior)
            first, second, third = ak.unzip(ak.combinations(momenta, 3))
            three = first + second + third
            return three.pt[ak.argmin(abs(three.mass - 172.5), axis=1, keepdims=True)]
        case 7:
            apart = [
                ak.all(jets.metric_table(each[each.pt > 10]) >= 0.4, axis=2) for each in (events.Muon, events.Electron)
            ]
            return ak.sum(jets.pt[(jets.pt > 30) & apart[0] & apart[1]], axis=1)
    return _transverse_masses(events[ak.num(events.Muon) + ak.num(events.Electron) >= 3])


def _transverse_masses(events: Any) -> Any:
    import awkward as ak
    import numpy as np

    def plain(leptons: Any, flavour: int) -> Any:
        fields = {name: leptons[name] for name in ("pt", "eta", "phi", "mass", "charge")} | {"flavour": flavour}
        return ak.zip(fields, with_name="PtEtaPhiMCandidate", behavior=events.behavior)

    leptons = ak.concatenate([plain(events.Muon, 0), plain(events.Electron, 1)], axis=1)
    pairs = ak.argcombinations(leptons, 2, fields=["i", "j"])
    first, second = leptons[pairs.i], leptons[pairs.j]
    is_z = (first.charge != second.charge) & (first.flavour == second.flavour)
    best = ak.firsts(pairs[is_z][ak.argmin(abs((first + second).mass[is_z] - 91.2), axis=1, keepdims=True)])
    others = leptons[(ak.local_index(leptons) != best.i) & (ak.local_index(leptons) != best.j)]
    extra = ak.firsts(others[ak.argmax(others.pt, axis=1, keepdims=True)])
    return np.sqrt(2 * extra.pt * events.MET.pt * (1 - np.cos(extra.phi - events.MET.phi)))
