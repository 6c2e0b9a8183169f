"""`./run bench --only panels`: the live panels in Chromium, on a real server and cluster that are fed a large run."""

from collections.abc import Iterator

from benchmarks.browser import figures_from_browser
from hepdeck_model.text.sizes import format_size


def measure_panels() -> Iterator[str]:
    figures = figures_from_browser("panels")
    yield f"All five panels in sight, fed {figures['workers']} workers and {figures['tasks']:,} tasks:"
    stall = f"{figures['stall_ms']:.0f} ms" if figures["stall_ms"] else "under 50 ms"
    yield f"  longest stall of the main thread: {stall} (target: at most 200 ms)"
    mean, most = format_size(figures["mean_rate"]), format_size(figures["peak_rate"])
    yield f"  on the wire, before compression: {mean}/s, and {most}/s in the busiest 5 s (target: under 200 kB/s)"
    delays = sorted(figures["delays"])
    yield (
        f"  from sample to screen: median {delays[len(delays) // 2]:.2f} s, "
        f"longest {delays[-1]:.2f} s of {len(delays)} (target: under 2 s)"
    )
    yield f"  memory before, after those tasks, and after {figures['further_tasks']:,} more (target: bounded):"
    for process, sizes in figures["memory"].items():
        yield f"    {process}: {', '.join(map(format_size, sizes))}"
    hidden = figures["hidden"]
    yield (
        f"  hidden for {hidden['seconds']} s of a run: {hidden['updates']} updates sent, "
        f"{hidden['changes']} changes to the panels (target: none)"
    )
