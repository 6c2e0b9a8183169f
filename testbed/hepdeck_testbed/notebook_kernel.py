"""A kernel that keeps its dataframes and results, for the stateful test. It takes commands through a pipe."""

import multiprocessing
import signal
import traceback
import zlib
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import psutil

type Call = tuple[str, tuple[Any, ...]]

_ANSWER_SECONDS = 200


class Kernel:
    """The test's handle. `kernel(name, ...)` calls that method of `_Notebook`, and gives a result or a `Refusal`."""

    def __init__(self, cluster: str, header: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, cluster, header))
        self._process.start()
        far_end.close()

    def __call__(self, name: str, *args: Any) -> Any:
        self._pipe.send((name, args))
        assert self._pipe.poll(_ANSWER_SECONDS), f"the kernel hangs in {name}"
        is_sound, answer = self._pipe.recv()
        assert is_sound, answer
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


class Refusal(str):
    """The text of a hepdeck.Error, or of an interrupt."""

    __slots__ = ()


def numbers_of(action: str, result: Any) -> list[Any]:
    """Return a result's numbers, in the same form for a local result and a cluster's."""
    value = result.GetValue()
    if action == "Report":
        return [
            part for cut in value for part in (zlib.crc32(str(cut.GetName()).encode()), cut.GetPass(), cut.GetAll())
        ]
    if action == "Take":
        return [len(value), zlib.crc32(np.array(value).tobytes())]
    if action == "Histo1D":
        return [*(value.GetBinContent(index) for index in range(value.GetNcells())), value.GetMean()]
    return [value]


def booked_on(parent: Any, call: Call, helpers: Any) -> Any:
    """Book a call alike on a local dataframe and a cluster's. `helpers` is the C++ namespace of the user's code."""
    import ROOT

    name, args = call
    if name == "Below":
        return parent.Filter(helpers.Below(*args), ["x"])
    if name == "scaled":
        return helpers.scaled(ROOT.RDF.AsRNode(parent))
    return (parent.Take["int"] if name == "Take" else getattr(parent, name))(*args)


def load_libraries(root: Any) -> None:
    """Cling breaks if it has to load a library between the initializers of two globals."""
    for name in ("libHist", "libMathCore"):
        root.gSystem.Load(name)


class _Notebook:
    def __init__(self, cluster: str, header: str) -> None:
        import ROOT

        import hepdeck

        self._root = ROOT
        self._cluster = hepdeck.connect(cluster)
        load_libraries(ROOT)
        ROOT.RDF.Distributed.DistributeHeaders(header)
        self._nodes: dict[int, Any] = {}
        self._actions: dict[int, str] = {}

    def open(self, id_: int, files: Any, npartitions: int | None) -> None:
        self._nodes[id_] = self._cluster.RDataFrame("t", files, npartitions=npartitions)

    def transform(self, id_: int, parent: int, call: Call) -> None:
        self._nodes[id_] = booked_on(self._nodes[parent], call, self._root.ana)

    def book(self, id_: int, parent: int, call: Call) -> None:
        self.transform(id_, parent, call)
        self._actions[id_] = call[0]

    def forget(self, ids: Sequence[int]) -> None:
        for id_ in ids:
            self._nodes.pop(id_, None)
            self._actions.pop(id_, None)

    def ask(self, id_: int, interrupt_after: float = 0) -> None:
        signal.setitimer(signal.ITIMER_REAL, interrupt_after)
        try:
            self._nodes[id_].GetValue()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def ready(self) -> dict[int, list[Any]]:
        results = {id_: self._nodes[id_] for id_ in self._actions}
        return {id_: numbers_of(self._actions[id_], each) for id_, each in results.items() if each.IsReady()}

    def open_files(self) -> list[str]:
        return [file.path for file in psutil.Process().open_files()]

    def snapshot(self, parent: int, path: str) -> None:
        self._nodes[parent].Snapshot("t", path, ["x", "y"])

    def random_count(self, files: Any, seed: int, code: str) -> int:
        self.run(f"gRandom->SetSeed({seed}); ana::rng.SetSeed({seed});")
        return int(self._cluster.RDataFrame("t", files).Filter(code).Count().GetValue())

    def submit(self, id_: int) -> None:
        self._cluster.submit("notebook", self._nodes[id_])

    def declare(self, code: str) -> None:
        assert self._root.gInterpreter.Declare(code)

    def run(self, code: str) -> None:
        self._root.gInterpreter.ProcessLine(code)

    def loop_notes(self) -> tuple[str, ...]:
        return self._cluster.last_run.loops.notes if self._cluster.last_run else ()

    def reuse(self) -> tuple[int, ...]:
        run = self._cluster.last_run
        return (
            (run.reuse.from_results, run.reuse.from_skims, run.loops.generated, run.loops.rdataframe)
            if run
            else (0,) * 4
        )


def _serve(pipe: Connection, cluster: str, header: str) -> None:
    import hepdeck

    notebook = _Notebook(cluster, header)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    while True:
        name, args = pipe.recv()
        try:
            pipe.send((True, getattr(notebook, name)(*args)))
        except (hepdeck.Error, KeyboardInterrupt) as error:
            pipe.send((True, Refusal(str(error) or "interrupted")))
        except Exception:
            pipe.send((False, traceback.format_exc()))
