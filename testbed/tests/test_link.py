import pytest

from hepdeck_testbed.network.link import Link


def test_delay_alone_does_not_limit_throughput():
    link = Link(delay=0.5, rate=None)
    assert [link.send(10**9, now=7) for _ in range(3)] == [7.5, 7.5, 7.5]
    assert link.next_turn() <= 7


def test_pieces_queue_behind_each_other_at_the_rate():
    link = Link(delay=0.5, rate=100)
    assert [link.send(size, now=7) for size in (100, 200, 50)] == [8.5, 10.5, 11]


def test_an_idle_link_saves_up_no_burst():
    link = Link(delay=0, rate=100)
    link.send(100, now=0)
    assert link.send(100, now=60) == 61


def test_senders_that_wake_late_still_fill_the_link():
    link = Link(delay=0.1, rate=1e6)
    now = 0.0
    for _ in range(1_000_000 // link.piece_size):
        arrival = link.send(link.piece_size, now)
        now = max(now, link.next_turn()) + 0.005
    assert arrival == pytest.approx(1.1)


def test_even_the_slowest_link_carries_something():
    assert Link(delay=0, rate=0.5).piece_size == 1
