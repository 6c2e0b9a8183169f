"""`./run bench --only reruns`: the time to each plot of a day's work, with reuse on."""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.analysis import BRANCHES, HELPERS, Analysis, dimuon, ttbar, ttbar_with_helpers
from benchmarks.client import Client
from benchmarks.figures import Settings, verdict
from benchmarks.sides import Hepdeck, Side
from benchmarks.site import Site, open_site
from hepdeck_testbed.datasets.dimuon import dimuon_files
from hepdeck_testbed.datasets.storage import generate_once, link_or_copy

_REBINNED = partial(ttbar, bins=50)
_EDITS: dict[str, Analysis] = {
    "a new binning": _REBINNED,
    "a tighter jet cut": partial(ttbar, jet_pt=30),
    "a looser jet cut": partial(ttbar, jet_pt=20),
}
_CYCLES = 10
_ONE_MORE = "Jet_float0"


def measure_reruns(settings: Settings) -> Iterator[str]:
    with open_site(settings) as site, site.stock() as stock, site.hepdeck(settings.workers, reuse="on") as hepdeck:
        small = site.serve("small", site.small)
        for client in (stock, hepdeck):
            site.runs.run(f"{client.name}_first", client, "small", small)
        yield from _ttbar(site, stock, hepdeck)
        spectra = dimuon_files(settings.files // 2, settings.events)
        yield from _other("Dimuon spectrum", site, stock, hepdeck, spectra, (dimuon, partial(dimuon, bins=50)))
        yield from _other("ttbar as RNTuple", site, stock, hepdeck, _ntuples(site, stock), (ttbar, _REBINNED))
        yield from _with_helpers(site, stock, hepdeck)  # last, since ROOT never lets go of a distributed header
    yield "All runs gave the results that stock gives."


def _ttbar(site: Site, stock: Client, hepdeck: Client) -> Iterator[str]:
    runs, on_disk = site.runs, list(map(str, site.large))
    copies = [site.serve(f"copy-{index}", site.large) for index in range(site.settings.repeat)]
    colds, planning = [], []
    for urls in copies:
        runs.run("stock_origin", stock, "large", urls)
        colds.append(runs.run("cold", hepdeck, "large", urls))
    origin, cold, urls = runs.seconds("stock_origin"), runs.seconds("cold"), copies[0]
    link = runs.series("cold").median_bytes / site.settings.rate
    yield f"ttbar. Stock from the origin: {origin:.1f} s. Cold, storing columns: {cold:.1f} s. The link: {link:.1f} s."
    yield verdict("cold / stock", cold / origin, most=0.85)
    yield verdict("cold / the link", cold / link, most=1.03)
    yield f"  of the first cold run, spent on the C++: {colds[0].planning_seconds:.2f} s"

    def edited(name: str, analysis: Analysis) -> float:
        """Time an edited analysis once, since a second run would have nothing left to compile."""
        run = runs.run(name, hepdeck, name, urls, analysis)
        runs.run("stock_check", stock, name, on_disk, analysis)
        planning.append(run.planning_seconds)
        return run.seconds

    cycles = [cold]
    for name, analysis in _EDITS.items():
        cycles.append(edited(name, analysis))
        yield verdict(f"{name}, in {cycles[-1]:.2f} s, times faster than stock", origin / cycles[-1], least=100)
    later = range(len(cycles), _CYCLES)
    cycles += [edited(f"cycle {cycle + 1}", partial(ttbar, jet_pt=30 + cycle // 2, bins=50 + cycle)) for cycle in later]
    each = ", ".join(f"{seconds:.1f}" for seconds in cycles)
    yield f"  {_CYCLES} cycles: {each} s; in all {sum(cycles):.0f} s, against {_CYCLES * origin:.0f} s at stock's rate"
    yield verdict("the most seconds that one of these reruns spent on the C++", max(planning), most=0.1)

    seconds = edited("a looser first cut", partial(ttbar, lepton_pt=25))
    yield verdict(f"a looser first cut, in {seconds:.2f} s, times faster than stock", origin / seconds, least=25)
    hepdeck.call(_warm, urls, _ONE_MORE)
    seconds = edited("one more column", partial(ttbar, also=_ONE_MORE))
    yield verdict(f"one more column from the journal, in {seconds:.2f} s, times faster", origin / seconds, least=25)

    again = []
    for _ in copies:
        with site.hepdeck(None, reuse="on") as kernel:
            run = runs.run("new_kernel", kernel, "large", urls)
        again.append(run.seconds - run.booking_seconds)
    assert run.record
    seconds, loops = statistics.median(again), run.record.chunks - run.record.reuse.from_results
    name = f"again in a new kernel, in {seconds:.2f} s after the booking, with {loops} event loops, times faster"
    yield verdict(name, origin / seconds, least=40)
    yield verdict("seconds that the new kernel spent on the C++", run.planning_seconds, most=0.1)

    run = runs.run("two_more", hepdeck, "two more", [*urls, *site.serve("more", site.large[:2])])
    assert run.record
    read, sent = run.record.chunks - run.record.reuse.from_results, runs.series("two_more").median_bytes
    yield f"  2 files added: {read} are read, {sent / 1e6:.1f} MB from the origin, in {run.seconds:.1f} s"


def _warm(side: Side, urls: list[str], column: str) -> None:
    assert isinstance(side, Hepdeck)
    side.cluster.RDataFrame("Events", urls, reuse=False).Sum(column).GetValue()


def _with_helpers(site: Site, stock: Client, hepdeck: Client) -> Iterator[str]:
    """Time ttbar with a header of helpers, none of which is named to `hepdeck.pure`."""
    urls, on_disk = site.serve("helpers", site.large), list(map(str, site.large))
    yield "ttbar with a header of helpers:"
    with tempfile.TemporaryDirectory() as folder:
        header = Path(shutil.copy(HELPERS, folder))
        analysis = partial(ttbar_with_helpers, header=header)

        def shown(name: str, dataset: str, analysis: Analysis) -> str:
            run = site.runs.run(f"helpers, {name}", hepdeck, dataset, urls, analysis)
            assert run.record
            source = run.record.reuse.summary(run.record.chunks) or "nothing reused"
            return f"  {name}: {run.seconds:.2f} s, of which {run.planning_seconds:.2f} s on the C++; {source}"

        yield shown("cold", "helpers", analysis)
        yield shown("again", "helpers", analysis)
        yield shown("a tighter jet cut", "helpers, tighter", partial(analysis, jet_pt=30))
        header.write_text(header.read_text().replace("Sum(pt) / 1", "Sum(pt) / 2"))
        yield shown("an uncalled function edited", "helpers", analysis)
        site.runs.run("stock_check", stock, "helpers", on_disk, analysis)
        site.runs.run("stock_check", stock, "helpers, tighter", on_disk, partial(analysis, jet_pt=30))


def _other(
    title: str, site: Site, stock: Client, hepdeck: Client, paths: list[Path], analyses: tuple[Analysis, Analysis]
) -> Iterator[str]:
    runs, urls, (first, rebinned) = site.runs, site.serve(title.rsplit(maxsplit=1)[-1], paths), analyses
    for client in (stock, hepdeck):
        runs.run("untimed", client, f"{title}, compiling", list(map(str, paths[: site.settings.workers])), first)
    origin, cold = (runs.run(f"{title}_{each.name}", each, title, urls, first).seconds for each in (stock, hepdeck))
    second = runs.run(f"{title}_rebinned", hepdeck, f"{title}, rebinned", urls, rebinned)
    runs.run("stock_check", stock, f"{title}, rebinned", list(map(str, paths)), rebinned)
    assert second.record
    yield f"{title}, {len(paths)} files, once. Stock from the origin: {origin:.1f} s."
    yield f"  cold: {cold:.1f} s, {cold / origin:.2f} of stock's"
    source = second.record.reuse.summary(second.record.chunks) or "nothing reused"
    yield f"  a new binning: {second.seconds:.2f} s, {origin / second.seconds:.1f} times faster, with {source}"


def _ntuples(site: Site, stock: Client) -> list[Path]:
    """Return RNTuple copies of the branches that ttbar reads."""
    paths = [path.parent / "ntuple" / path.name for path in site.large[: len(site.large) // 2]]
    generate_once(paths[0], lambda draft: stock.call(_convert, site.large[0], draft))
    for path in paths[1:]:
        generate_once(path, partial(link_or_copy, paths[0]))
    return paths


def _convert(_: Side, source: Path, target: Path) -> None:
    import ROOT

    options = ROOT.RDF.RSnapshotOptions()
    options.fOutputFormat = ROOT.RDF.ESnapshotOutputFormat.kRNTuple
    ROOT.RDataFrame("Events", str(source)).Snapshot("Events", str(target), list(BRANCHES), options)
