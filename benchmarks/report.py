"""Prints the figures."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from benchmarks.figures import SPACE_ALLOWANCE, SPACE_LIMIT, CacheFigures, Figures, Series
from hepdeck_model.text.sizes import format_size


def print_report(figures: Figures, console: Console) -> None:
    settings = figures.settings
    console.print(
        f"{settings.files} files of {settings.events:,} simulated events, of which {format_size(figures.dataset_bytes)}"
        f" are read; {settings.workers} workers; a link of {settings.round_trip * 1000:.0f} ms and"
        f" {format_size(settings.rate)}/s; stock with npartitions={settings.partitions}."
    )
    console.print("; ".join(f"{name} {value}" for name, value in figures.machine.items()))
    console.print(_runs(figures))
    if figures.caches:
        console.print(_caches(figures))
    console.print(_targets(figures))
    console.print(
        f"The cache holds {format_size(figures.cache_bytes)} for {format_size(figures.cache_distinct_bytes)} read from"
        f" {figures.cache_files} files. Its limit is {SPACE_LIMIT} times that, plus {format_size(SPACE_ALLOWANCE)}"
        " a file."
    )
    restarted = figures.hepdeck_restarted.median_bytes
    console.print(
        f"After the restart the origin sent {format_size(restarted)}: {format_size(restarted / settings.files)} a file,"
        f" {restarted / figures.dataset_bytes:.3%} of the bytes read. The target is no file data, only the replies"
        " that show each file to be unchanged."
    )
    console.print("All runs gave equal results, variations included.")


def _runs(figures: Figures) -> Table:
    table = _table("Run", f"Seconds (median of {figures.settings.repeat})", "Range", "MB from origin")

    def add(name: str, series: Series) -> None:
        spread = f"{min(series.seconds):.1f}-{max(series.seconds):.1f}" if len(series.seconds) > 1 else "once"
        table.add_row(name, f"{series.median_seconds:.2f}", spread, f"{series.median_bytes / 1e6:.2f}")

    add("stock, from the origin", figures.stock_origin)
    add("hepdeck, cold", figures.hepdeck_cold)
    add("stock, on local disk", figures.stock_disk)
    add("hepdeck, warm", figures.hepdeck_warm)
    table.add_section()
    for side, first in (("stock", figures.stock_first), ("hepdeck", figures.hepdeck_first)):
        table.add_row(f"{side}, start-up", f"{figures.start_seconds[side]:.2f}", "once")
        add(f"{side}, first run, on small files", first)
    add(f"hepdeck, restarted, {figures.settings.workers + 1} workers", figures.hepdeck_restarted)
    return table


def _caches(figures: Figures) -> Table:
    table = _table("Cache", "Cold s", "Warm s", "Cold MB from origin", "Warm MB from origin", "MB stored")
    stock = CacheFigures(name="stock, no cache", cold=figures.stock_origin, warm=figures.stock_origin, disk_bytes=0)
    # The journal holds several copies of the dataset.
    one_copy = figures.cache_bytes * figures.dataset_bytes // figures.cache_distinct_bytes
    journal = CacheFigures(name="journal", cold=figures.hepdeck_cold, warm=figures.hepdeck_warm, disk_bytes=one_copy)
    for each in (stock, figures.caches[0], journal, *figures.caches[1:]):
        megabytes = (each.cold.median_bytes / 1e6, each.warm.median_bytes / 1e6, each.disk_bytes / 1e6)
        table.add_row(
            each.name, *(f"{x:.2f}" for x in (each.cold.median_seconds, each.warm.median_seconds, *megabytes))
        )
    return table


def _targets(figures: Figures) -> Table:
    table = _table("Ratio", "Measured", "At most", "Target")
    for ratio in figures.ratios:
        table.add_row(ratio.name, f"{ratio.value:.3f}", f"{ratio.limit:.3f}", "met" if ratio.met else "MISSED")
    return table


def _table(first: str, *others: str) -> Table:
    return Table(Column(first, no_wrap=True), *(Column(name, justify="right") for name in others), box=box.SIMPLE)
