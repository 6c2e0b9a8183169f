"""A module that the workers have only because the script uploads it."""

from pathlib import Path

import ROOT
from distributed import get_worker


def write_model():
    """One tree, in XGBoost's text format: positive from x = 200 on."""
    Path("model.txt").write_text("booster[0]:\n0:[f0<199.5] yes=1,no=2,missing=1\n\t1:leaf=-1\n\t2:leaf=1\n")
    model = ROOT.TMVA.Experimental.RBDT.LoadText("model.txt", ROOT.std.vector["std::string"](["f0"]), 2, False, 0)
    with ROOT.TFile.Open("model.root", "RECREATE") as file:
        file.WriteObject(model, "model")


def declare():
    try:
        directory = Path(get_worker().local_directory)
    except ValueError:
        directory = Path.cwd()
    ROOT.gInterpreter.Declare(f'#include "{directory}/scoring.h"')
    if not hasattr(ROOT, "kModel"):
        ROOT.gInterpreter.ProcessLine(f'const TMVA::Experimental::RBDT kModel("model", "{directory}/model.root");')
