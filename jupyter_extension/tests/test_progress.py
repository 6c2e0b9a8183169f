import io
import sys

import pytest

from hepdeck import _progress
from hepdeck_model import run_text
from hepdeck_model.records import RunRecord

RUN = RunRecord(
    id="r",
    cluster="c",
    state="running",
    started=0,
    seconds=10,
    entries=1_200_000,
    files=16,
    files_done=3,
    chunks=16,
    chunks_done=4,
    bytes_from_cache=30_000_000,
    bytes_from_origin=10_000_000,
)


def test_a_run_says_how_far_it_is_or_what_it_waits_for():
    assert run_text.progress(RUN) == (
        "1,200,000 entries · 3/16 files · 120,000 events/s · hit rate 75%, 10.0 MB from origin · about 30 s left"
    )
    assert run_text.progress(RUN.model_copy(update={"waiting_for": "Held:\nno quota"})) == "Held: no quota"


def test_the_rate_and_the_time_left_leave_out_the_wait_for_workers():
    waited = RUN.model_copy(update={"seconds": 250, "waited_seconds": 240})
    assert run_text.progress(waited) == run_text.progress(RUN)
    assert "in 250.0 s, 120,000 events/s. It waited 240.0 s for workers." in run_text.ending(
        waited.model_copy(update={"state": "done"})
    )


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "switch", "shown"), [(Terminal, "", True), (Terminal, "off", False), (io.StringIO, "", False)]
)
def test_only_a_terminal_gets_a_bar_and_a_summary(monkeypatch, stream, switch, shown):
    monkeypatch.setattr(sys, "stderr", stderr := stream())
    monkeypatch.setenv("HEPDECK_PROGRESS", switch)
    monkeypatch.setenv("TERM", "xterm")
    with _progress.showing() as show:
        assert show(RUN.model_copy(update={"waiting_for": "[/held]"}))
        show(RUN.model_copy(update={"state": "done", "opens_unchecked": 1}))
    printed = stderr.getvalue()
    for part in ("[/held]", "Run done: 1,200,000 entries of 16 files in 10.0 s", "freshness was not checked"):
        assert (part in printed) == shown
