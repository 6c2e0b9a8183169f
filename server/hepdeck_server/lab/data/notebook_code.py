"""The notebook code that makes the same plot as the dataset view. It holds nothing that may be a credential."""

from hepdeck_model.histograms import Binning, Derivation, Histogram, Histogram2D, Quantity, Titles
from hepdeck_model.stacks import GENERATOR_WEIGHT
from hepdeck_model.text.urls import redact
from hepdeck_server.lab.data.messages import ListedFiles, ListedSamples
from hepdeck_server.lab.data.pasted_list import QUERIES_LEFT_OUT
from hepdeck_server.lab.data.samples import SKIPPING


def notebook_code(
    cluster: str, files: ListedFiles, tree: str, titles: Titles, derivation: Derivation, filled: Histogram | Histogram2D
) -> str:
    axes = [filled] if isinstance(filled, Histogram) else [filled.x, filled.y]
    model = f'("h", "", {", ".join(map(_bins, axes))})'
    # With a backslash in a title, ROOT's notebook display would fetch MathJax from the internet.
    plain = [" ".join(title.replace("\\", " ").split()) for title in (titles.x, titles.y) if title]
    lines = [
        "import ROOT",
        "",
        "import hepdeck",
        "",
        f"cluster = hepdeck.connect({_quoted(cluster)})",
        *_file_list(files),
        f"df = cluster.RDataFrame({_quoted(tree)}, files)",
        *(f"df = df.{name}({', '.join(map(_quoted, arguments))})" for name, arguments in derivation.calls),
        f"histogram = df.Histo{len(axes)}D({model}, {', '.join(map(_quoted, derivation.columns))}).GetValue()",
        *(["# ROOT counts NaNs in the overflow."] if isinstance(filled, Histogram) and filled.nan else []),
        "",
        "canvas = ROOT.TCanvas()",
        *(f"histogram.Get{axis}axis().SetTitle({_quoted(title)})" for axis, title in zip("XY", plain, strict=False)),
        'histogram.Draw("colz")' if derivation.y else "histogram.Draw()",
        "canvas.Draw()",
    ]
    return "\n".join(lines)


def stack_code(cluster: str, listed: ListedSamples, tree: str, quantity: Quantity, bins: Binning) -> str:
    form = listed.form
    lines = ["import hepdeck", "", f"cluster = hepdeck.connect({_quoted(cluster)})", "samples, data = [], []"]
    for sample, files in zip(form.samples, listed.files, strict=True):
        skipping = _keywords(SKIPPING if form.skip_bad_files and not sample.is_data else {})
        selection = f".Filter({_quoted(quantity.filter)})" if quantity.filter else ""
        lines += ["", *_file_list(files), f"df = cluster.RDataFrame({_quoted(tree)}, files{skipping}){selection}"]
        options = {
            "generator_weight": form.generator_weight * (form.generator_weight != GENERATOR_WEIGHT),
            "sum_of_weights": sample.sum_of_weights * (sample.sum_of_weights != "auto"),
        }
        described = f"hepdeck.Sample({_quoted(sample.name)}, df, {_quoted(sample.cross_section)}{_keywords(options)})"
        lines.append("data.append(df)" if sample.is_data else f"samples.append({described})")
    keywords = _keywords({"luminosity": form.luminosity, "weight": quantity.weight})
    call = f"hepdeck.stack(samples, {_quoted(quantity.text)}, ({_bins(bins)}){keywords}, data=data)"
    return "\n".join([*lines, "", f"plot = {call}", "plot"])


def _file_list(files: ListedFiles) -> list[str]:
    shown = [redact(pattern) for pattern in files.patterns]
    items = [f"hepdeck.dataset({_quoted(name)})" for name in files.datasets] or list(map(_quoted, shown))
    note = [] if files.datasets or shown == files.patterns else [QUERIES_LEFT_OUT]
    return [*note, "files = [", *(f"    {item}," for item in items), "]"]


def _bins(axis: Binning) -> str:
    return f"{axis.bins}, {axis.low!r}, {axis.high!r}"


def _keywords(texts: dict[str, str]) -> str:
    return "".join(f", {name}={_quoted(text)}" for name, text in texts.items() if text)


def _quoted(text: str) -> str:
    return repr(text) if '"' in text or "'" in text else f'"{repr(text)[1:-1]}"'
