"""A plot as the bytes of a file."""

import io
import tempfile
import threading
from pathlib import Path
from typing import Literal

from hepdeck_model.histograms import Histogram, Histogram2D, Titles
from hepdeck_model.stacks import Stack

type Format = Literal["pdf", "png", "root"]

# Matplotlib's parser of tick labels is shared by all threads.
_DRAWING = threading.Lock()


def exported(
    plot: Histogram | Histogram2D | Stack, titles: Titles, kind: Format, *, log: bool, dpi: int = 200
) -> bytes:
    # Both modules are imported late, since uproot and Matplotlib each take a second to load.
    if kind == "root":
        from hepdeck_engine.plots import root_file

        with tempfile.TemporaryDirectory() as folder:
            root_file.write(path := Path(folder, "plot.root"), plot, titles)
            return path.read_bytes()
    from hepdeck_engine.plots import figures

    with _DRAWING, io.BytesIO() as picture:
        figures.figure(plot, titles, log=log).savefig(picture, format=kind, dpi=dpi)
        return picture.getvalue()
