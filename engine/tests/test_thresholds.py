import xml.etree.ElementTree as ET

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_engine.kernel.explore.comparisons import comparisons_in, required_parts, rewritten
from hepdeck_engine.kernel.explore.picture import picture
from hepdeck_engine.kernel.explore.sliders import slider_for
from hepdeck_model.explore.messages import CutPlot

COLUMNS = ("x", "y", "v", "n")


def described(code):
    """Return each threshold as text, with a star if the expression requires it."""
    return [
        f"{rewritten(code, {}, each.quantity)} {each.operator} {each.value:g}{'*' * each.is_required}"
        for each in comparisons_in(code, COLUMNS)
    ]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x>25&&abs(y)<=2.4f", ["x > 25*", "abs(y) <= 2.4*"]),
        ("60 < x and (120 >= x && n != 0)", ["x > 60*", "x <= 120*", "n != 0*"]),
        ("x > -2.5 || x < (-1e3)", ["x > -2.5", "x < -1000"]),
        ("!(x > 1) && y - 3 > +2", ["x > 1", "y - 3 > 2*"]),
        ("Sum(v[v > 0.8] * 2) >= 1", ["v > 0.8", "Sum(v[v > 0.8] * 2) >= 1*"]),
        ("n > 0 ? v[0] > 30 : false", ["n > 0", "v[0] > 30"]),
        ("x > 1 && y > 2 || n > 3", ["x > 1", "y > 2", "n > 3"]),
        ("#v >= 2 && x > 1'000", ["#v >= 2*", "x > 1000*"]),
        ("static_cast<int>(x) > 3", ["static_cast<int>(x) > 3*"]),
        ("f(x < 3, y > 2)", ["x < 3", "y > 2"]),
        ("f(a < 3, b > 2)", ["a < 3", "b > 2"]),
        ("(n & 4) == 4", ["(n & 4) == 4*"]),
        ("auto m = x * 2; return m > 60;", ["m > 60"]),
        ("for (int i = 0; i < 3; ++i) if (v[i] > 5) return true; return false;", ["v[i] > 5"]),
        ("std::get<0>(p) > y && std::array<int, 3>{}[1] < x && f<3, int>(x)", []),
        ("x > 2 * y && 3 + y < x && n >> 2 && n << 1 && p->x", []),
        ("s == \"x > 3\" /* y < 2 */ && c == '1' // n > 1", []),
        ("n == 0x10 || n == 010 || n == 123456789012345678 || x > 25_GeV || 1 < 2", []),
    ],
)
def test_only_a_number_that_is_a_whole_side_of_a_comparison_is_a_threshold(code, expected):
    assert described(code) == expected


@pytest.mark.parametrize(
    ("code", "value", "expected"),
    [
        ("x > 25", 30, "x > 30"),
        ("x > 25", 30.5, "x > 30.5"),
        ("n > 2u", -1, "n > -1.0"),
        ("n > 2u", 1.5, "n > 1.5"),
        ("x > -2", -3, "x > -3"),
        ("x>-2.5", 1, "x>1.0"),
        ("x > .8f", 1, "x > 1.0f"),
        ("x > 0.8f", 1e100, "x > 1e+100"),
        ("0.8 < x", 1e-5, "0.00001 < x"),
    ],
)
def test_a_new_number_keeps_the_kind_of_the_old_where_that_compares_rightly(code, value, expected):
    (found,) = comparisons_in(code, COLUMNS)
    assert rewritten(code, {found.number: found.literal(float(value))}) == expected


def test_a_filter_is_split_only_where_its_parts_in_turn_do_the_same():
    assert required_parts("n && (x > 1 && Any(v > 1 && v < 2)) and (x || y) && n & 4") == [
        "n",
        "x > 1",
        "Any(v > 1 && v < 2)",
        "x || y",
        "n & 4",
    ]
    for whole in ("x && y || n", "n ? x : y && n", "!(x && y)", "if (n) return x && y; return false;"):
        assert required_parts(whole) == [whole]
    assert required_parts(" ") == []


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(-1e30, 1e30).filter(lambda value: not 0 < abs(value) < 1e-30), st.sampled_from("<>"))
def test_any_number_is_found_again_and_lies_on_its_slider(value, operator):
    (first,) = comparisons_in(f"x {operator} 1", COLUMNS)
    (found,) = comparisons_in(f"x {operator} {first.literal(value)}", COLUMNS)
    assert found.value == value
    low, high, step = slider_for(found, is_integer=value.is_integer(), axis=None)
    assert low <= value <= high
    assert 5 <= (high - low) / step <= 1000


def test_names_stay_text_in_the_saved_picture():
    name = '<script a="b">&\x07'
    plot = CutPlot(name=name, x_title="$x$", edges=[0, 1, 2], contents=[0, None, -1, 0], reference=[0, 0, 0, 0])
    texts = [each.text for each in ET.fromstring(picture([plot], ["x < 1"])).iter() if each.text]
    assert {'<script a="b">& ', "$x$", "x < 1"} <= set(texts)
