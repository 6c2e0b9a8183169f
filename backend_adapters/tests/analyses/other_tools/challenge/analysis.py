"""Knows nothing of hepdeck, and uses ROOT and Dask the way that the Analysis Grand Challenge's script does.

`python analysis.py ADDRESS URL...`, in a directory that it may write to. Its last line of output is JSON.
"""

import json
import os
import signal
import sys
import time

import ROOT
import scoring
from distributed import Client


def prepare():
    scoring.declare()


def book(client, urls, weight):
    events = ROOT.RDF.Experimental.Distributed.Dask.RDataFrame("t", urls, daskclient=client, npartitions=None)
    events._headnode.backend.distribute_unique_paths(["scoring.py", "model.root"])
    return (
        events.Define("weight", f"{weight}.0")
        .Vary("x", "ROOT::RVecI{x - 10, x + 20}", ["down", "up"])
        .Filter("Score(kModel, x) > 0")
        .Histo1D(ROOT.RDF.TH1DModel("x", "", 40, 0, 400), "x", "weight")
    )


def ctrl_c_raises():
    try:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(60)
    except BaseException as error:
        return type(error).__name__


def main(address, *urls):
    ROOT.TH1.AddDirectory(False)
    scoring.write_model()
    distributed = ROOT.RDF.Experimental.Distributed
    distributed.initialize(prepare)
    with Client(address) as client:
        client.upload_file("scoring.h")
        nominal = [book(client, list(urls), weight) for weight in range(1, 10)]
        varied = [distributed.VariationsFor(histogram) for histogram in nominal]
        distributed.RunGraphs(nominal)
    # With the client closed, only what RunGraphs has computed is there.
    sums = [{str(key): each[key].Integral() for key in each.GetKeys()} for each in varied]
    print("\n" + json.dumps({"sums": sums, "ctrl_c": ctrl_c_raises()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
