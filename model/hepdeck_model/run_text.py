"""Describes a run's progress or its end in one line."""

from hepdeck_model.records import RunRecord
from hepdeck_model.text.durations import format_duration
from hepdeck_model.text.sizes import format_size


def share_done(run: RunRecord) -> float:
    return run.chunks_done / run.chunks if run.chunks else 0.0


def progress(run: RunRecord) -> str:
    if run.waiting_for:
        return " ".join(run.waiting_for.split())
    done = share_done(run)
    parts = [f"{run.entries:,} entries", *([f"{run.files_done}/{run.files} files"] if run.files else []), _rate(run)]
    if run.bytes_from_cache or run.bytes_from_origin:
        parts.append(f"hit rate {run.hit_rate:.0%}, {format_size(run.bytes_from_origin)} from origin")
    if done:
        left = _working_seconds(run) * (1 / done - 1)
        parts.append("merging" if done == 1 else f"about {format_duration(left)} left")
    return " · ".join(parts)


def ending(run: RunRecord) -> str:
    what = "Warming" if run.kind == "warming" else "Run"
    files = f" of {run.files:,} file{'s' * (run.files != 1)}" if run.files else ""
    if run.state != "done":
        return f"{what} {run.state} after {run.seconds:.1f} s and {run.entries:,} entries{files}."
    read = f" {run.summary()}." if run.bytes_from_cache or run.bytes_from_origin else ""
    read = f" {reused}.{read}" if (reused := run.reuse.summary(run.chunks)) else read
    read += " The origin stood in where a cache failed." if run.cache_faults else ""
    skipped = f" {len(run.skipped):,} skipped; see last_run.skipped." if run.skipped else ""
    waited = f" It waited {run.waited_seconds:.1f} s for workers." if run.waited_seconds >= 1 else ""
    return f"{what} done: {run.entries:,} entries{files} in {run.seconds:.1f} s, {_rate(run)}.{waited}{read}{skipped}"


def _working_seconds(run: RunRecord) -> float:
    return max(0.0, run.seconds - run.waited_seconds)


def _rate(run: RunRecord) -> str:
    seconds = _working_seconds(run)
    return f"{run.entries / seconds if seconds else 0:,.0f} events/s"
