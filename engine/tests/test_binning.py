import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_engine.kernel.binning import Spread, choose
from hepdeck_model.histograms import Quantity


def chosen(least, greatest, bulk=None, *, is_integer=False, **asked):
    spread = Spread(least, greatest, bulk or (least, greatest))
    binning = choose(Quantity(expression="x", **asked), spread, is_integer=is_integer)
    return binning.bins, binning.low, binning.high


def test_edges_are_round():
    assert chosen(-3.1415, 3.1415) == (64, -3.2, 3.2)


def test_only_a_long_tail_is_cut_off():
    assert chosen(3, 5000, (5, 197)) == (98, 2, 198)


@pytest.mark.parametrize(("greatest", "expected"), [(0, (1, -0.5, 0.5)), (1, (2, -0.5, 1.5)), (40, (41, -0.5, 40.5))])
def test_each_small_integer_has_a_bin(greatest, expected):
    assert chosen(0, greatest, (0, min(greatest, 3)), is_integer=True) == expected


@pytest.mark.parametrize(
    ("greatest", "asked", "expected"),
    [
        (10, {"low": 0}, (11, 0, 11)),
        (10, {"low": 3}, (8, 3, 11)),
        (10, {"low": -0.5}, (11, -0.5, 10.5)),
        (10, {"high": 11}, (11, 0, 11)),
        (10, {"low": 0, "high": 10.5}, (11, 0, 10.5)),
        (10, {"bins": 11}, (11, -0.5, 10.5)),
        (10, {"low": 0, "bins": 5}, (5, 0, 15)),
        (200, {"low": 1}, (100, 1, 201)),
        (200, {"low": 0, "high": 101}, (101, 0, 101)),
    ],
)
def test_bins_hold_equally_many_integers(greatest, asked, expected):
    assert chosen(0, greatest, is_integer=True, **asked) == expected


@pytest.mark.parametrize("asked", [{}, {"low": -2000}, {"bins": 7}])
@pytest.mark.parametrize("unit", [1e-4, 1e-2, 0.1, 1])
def test_round_values_are_inside(unit, asked):
    for steps in range(1, 1000):
        value = round(steps * unit, 4)
        for least, greatest in ((0, value), (-value, 0), (value, 2 * value)):
            bins, low, high = chosen(least, greatest, **asked)
            # As TAxis::FindBin reckons.
            assert low <= least
            assert int(bins * (greatest - low) / (high - low)) < bins, greatest


def test_what_the_user_gave_stays():
    assert chosen(3, 197, bins=7) == (7, 2, 198)
    assert chosen(3, 197, low=50) == (100, 50, 198)
    assert chosen(3, 197, bins=3, low=0.1, high=0.7) == (3, 0.1, 0.7)


numbers = st.floats(-1e280, 1e280) | st.integers(-300, 300)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(numbers, numbers, st.booleans(), st.sampled_from(["low", "high", None]), numbers)
def test_any_values_get_a_usable_range(one, other, is_integer, side, edge):
    least, greatest = sorted(map(round if is_integer else float, (one, other)))
    bins, low, high = chosen(least, greatest, is_integer=is_integer, **({side: edge} if side else {}))
    assert 1 <= bins <= 105
    assert low < high
    if side:
        assert {"low": low, "high": high}[side] == edge
    else:
        assert low <= least <= greatest < high
    assert side != "low" or greatest < high
