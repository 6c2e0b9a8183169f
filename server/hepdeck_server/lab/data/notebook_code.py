"""The notebook code that makes the same histogram as the dataset view."""

from collections.abc import Sequence

from hepdeck_model.histograms import Derivation, Histogram
from hepdeck_model.text.urls import redact
from hepdeck_server.lab.data.pasted_list import QUERIES_LEFT_OUT


def notebook_code(
    cluster: str,
    patterns: list[str],
    tree: str,
    title: str,
    derivation: Derivation,
    bins: Histogram,
    *,
    datasets: Sequence[str] = (),
) -> str:
    """Return the code of one cell. Notebooks are shared, so it holds nothing that may be a credential."""
    shown = [redact(pattern) for pattern in patterns]
    items = [f"hepdeck.dataset({_quoted(name)})" for name in datasets] or list(map(_quoted, shown))
    calls, column = derivation.calls, derivation.column
    lines = [
        "import ROOT",
        "",
        "import hepdeck",
        "",
        f"cluster = hepdeck.connect({_quoted(cluster)})",
        *([] if datasets or shown == patterns else [QUERIES_LEFT_OUT]),
        "files = [",
        *(f"    {item}," for item in items),
        "]",
        f"df = cluster.RDataFrame({_quoted(tree)}, files)",
        *(f"df = df.{name}({', '.join(map(_quoted, arguments))})" for name, arguments in calls),
        f'histogram = df.Histo1D(("h", "", {bins.bins}, {bins.low!r}, {bins.high!r}), {_quoted(column)}).GetValue()',
        *(["# ROOT counts NaNs in the overflow."] if bins.nan else []),
        "",
        "canvas = ROOT.TCanvas()",
        # With a backslash in a title, ROOT's notebook display would fetch MathJax from the internet.
        f"histogram.GetXaxis().SetTitle({_quoted(' '.join(title.replace('\\', ' ').split()))})",
        "histogram.Draw()",
        "canvas.Draw()",
    ]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return repr(text) if '"' in text or "'" in text else f'"{repr(text)[1:-1]}"'
