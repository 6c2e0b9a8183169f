"""Functions that give the workers more than C++ text."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from hepdeck_engine.kernel import recording


def start_recording() -> None:
    recording.Recording.cell_of = _running_cell
    recording.start()


def initialize(
    function: Callable[..., object], /, *args: Any, reads: Iterable[str | os.PathLike[str]] | str = (), **kwargs: Any
) -> None:
    """Call a function now, and on each worker before its first chunk, as ROOT.RDF.Distributed.initialize does.

    `reads` names all the files that it reads. They go to the workers, and their contents stand in reuse keys for what
    the function has set up, so stored results are still found by the next kernel.
    """
    from hepdeck_engine.rdf.kernel.user_code import initializations

    paths = [reads] if isinstance(reads, str | os.PathLike) else reads
    initializations.add(partial(function, *args, **kwargs), list(map(Path, paths)))


def onnx_model(name: str, path: str | os.PathLike[str]) -> None:
    """Declare a C++ function that evaluates an ONNX model, as in Define("score", "tagger(pt, eta, phi)[0]").

    It takes the features as numbers and collections, and returns the model's outputs as an RVecF.
    """
    from hepdeck_engine.rdf.kernel.user_code import python_functions

    python_functions.declare_onnx_model(name, Path(path))


def _running_cell() -> tuple[str, int]:
    shell = ipython.get_ipython() if (ipython := sys.modules.get("IPython")) else None
    if not hasattr(shell, "kernel"):
        return "", 0
    return shell.kernel.get_parent().get("metadata", {}).get("cellId") or "", shell.execution_count  # type: ignore[union-attr]
