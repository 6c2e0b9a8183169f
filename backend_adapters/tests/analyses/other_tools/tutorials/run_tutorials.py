"""`python run_tutorials.py FOLDER NAME...` runs ROOT's tutorials from FOLDER, each in a fork of one process.

For each, the working directory gets NAME.txt with what it has printed, and NAME.json with what it has drawn.
"""

import json
import os
import runpy
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

import ROOT


def numbers_in(drawn):
    if isinstance(drawn, ROOT.TPad | ROOT.THStack):
        parts = drawn.GetHists() if isinstance(drawn, ROOT.THStack) else drawn.GetListOfPrimitives()
        return [numbers for part in parts for numbers in numbers_in(part)]
    if isinstance(drawn, ROOT.TH1):
        return [[drawn.GetEntries(), *(drawn.GetBinContent(cell) for cell in range(drawn.GetNcells()))]]
    return [[*drawn.GetX(), *drawn.GetY()]] if isinstance(drawn, ROOT.TGraph) else []


def run(script):
    drawn = []
    ROOT.TCanvas.SaveAs = lambda canvas, *_: drawn.extend(numbers_in(canvas))
    os.dup2(os.open(f"{script.stem}.txt", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
    sys.argv = [str(script)]
    kept = runpy.run_path(str(script), run_name="__main__")
    if not drawn and ROOT.gPad:
        drawn = numbers_in(ROOT.gROOT.GetListOfCanvases().Last())
    Path(f"{script.stem}.json").write_text(json.dumps(drawn))
    ROOT.gInterpreter.ProcessLine("std::cout.flush(); fflush(stdout);")
    return kept


def main(folder, *names):
    ROOT.gROOT.SetBatch(True)
    ROOT.TROOT.GetTutorialDir = lambda _: ROOT.TString(folder)
    ROOT.TROOT.GetTutorialsDir = lambda _: folder
    ROOT.gEnv.SetValue("TFile.ForceRemote", 1)
    frame = ROOT.ROOT.RDataFrame(1).Define("v", "ROOT::RVecF{1}").Filter("Sum(v > 0) > 0")
    frame.Histo1D(("", "", 1, 0, 1), "v").GetValue()
    if "hepdeck" in sys.modules:  # once, and not in each fork
        import_module("hepdeck_engine.rdf.kernel.frames")
        for header in ("support.hxx", "column_values.hxx", "snapshot.hxx"):
            import_module("hepdeck_engine.rdf.interpreter").support(header)
    sys.stdout.reconfigure(line_buffering=True)
    for name in names:
        began = time.time()
        if not (child := os.fork()):
            try:
                _ = run(next(Path(folder).glob(f"analysis/dataframe/{name}_*.py")))
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        os.waitpid(child, 0)
        print(f"\n{name} ran from {began} to {time.time()}", file=sys.stderr)


main(*sys.argv[1:])
