"""The keys of results, for graphs that are written out by hand."""

import pickle

import pytest

from hepdeck_engine.expressions import Expression, code_in
from hepdeck_engine.kernel.reuse.dependencies import Dependencies, DependencyHistory
from hepdeck_engine.kernel.reuse.keys import result_keys
from hepdeck_engine.tasks import TRANSFORMATIONS, Graph, Step

INPUTS = {"x", "y", "v"}
CUT = ("Filter", "x > 1")
HISTOGRAM = ("Histo1D", ("h", "", 10, 0, 1), "z")
ANALYSIS = [CUT, ("Define", "z", "f(y)"), HISTOGRAM]


def planned(*branches, known=None, sumw2=False, **settings):
    """Each branch is a list of calls from the head. `known` gives the dependencies of some expressions."""
    steps, arguments, dependencies = [], {}, {}
    for calls in branches:
        parent, columns = 0, set(INPUTS)
        for name, *args in calls:
            expression = None
            if code := code_in(name, args, {}):
                expression = Expression.of(code, dict.fromkeys(columns, "double").get)
                dependencies[expression] = (known or {}).get(code, Dependencies({}))
            columns |= {args[0]} if name in ("Define", "DefinePerSample", "Alias") else set()
            id_, is_named = len(steps) + 1, name == "Filter" and len(args) > 1
            wanted = name not in TRANSFORMATIONS
            steps.append(Step(id_, parent, name, pickle.dumps((args, {})), wanted, expression, is_named, sumw2))
            arguments[id_], parent = (args, {}), id_
    return result_keys(Graph(tuple(steps), **settings), arguments, INPUTS.__contains__, dependencies)


def key(*branches, **more):
    """Return the key of the last action."""
    keys, _ = planned(*branches, **more)
    return keys[max(keys)]


@pytest.mark.parametrize(
    "other",
    [
        [("Filter", "x > 2"), *ANALYSIS[1:]],
        ANALYSIS[1:],
        [CUT, ("Define", "z", "f(x)"), HISTOGRAM],
        [*ANALYSIS[:2], ("Histo1D", ("h", "", 11, 0, 1), "z")],
        [("Redefine", "y", "2 * y"), *ANALYSIS],
        [("Redefine", "x", "-x"), *ANALYSIS],
        [("DefaultValueFor", "y", 1.0), *ANALYSIS],
        [("FilterAvailable", "v"), *ANALYSIS],
        [("Vary", "y", "{y, -y}", 2), *ANALYSIS],
        [CUT, ("Alias", "z", "y"), HISTOGRAM],
    ],
)
def test_each_step_that_a_result_depends_on_is_in_its_key(other):
    assert key(other) != key(ANALYSIS)


@pytest.mark.parametrize(
    "other",
    [[("Define", "unused", "g(x)"), *ANALYSIS], [*ANALYSIS[1::-1], HISTOGRAM], [("Vary", "v", "{v}", 1), *ANALYSIS]],
)
def test_steps_that_a_result_does_not_depend_on_are_not(other):
    assert key(other) == key(ANALYSIS) == key([("Filter", "y > 0"), ("Count",)], ANALYSIS)


def test_code_values_and_settings_are_in_the_keys_of_what_they_reach():
    versions = [
        {"f(y)": Dependencies({"the code of f": code, "the value of g": value})} for code in "ab" for value in "cd"
    ]
    keys = [key(ANALYSIS, known=known) for known in versions]
    keys += [key(ANALYSIS), key(ANALYSIS, sumw2=True), key(ANALYSIS, stat_overflows=True)]
    assert len(set(keys)) == 7
    assert len({key([CUT, ("Count",)], known=known) for known in versions}) == 1
    assert len({key([CUT, ("Count",)], known={"x > 1": each["f(y)"]}) for each in versions}) == 4


def test_the_tags_of_variations_and_defaults_are_in_keys():
    def varied(*tags):
        return key([("Vary", "y", "{y, -y}", list(tags)), *ANALYSIS, ("VariationsFor",)])

    assert varied("up", "down") != varied("down", "up")
    assert key([("DefaultValueFor", "y", 1.0), *ANALYSIS]) != key([("DefaultValueFor", "y", 2.0), *ANALYSIS])


def test_a_report_depends_on_the_named_filters_and_their_order():
    a, b, report = [("Filter", "x > 1", "a")], [("Filter", "x > 2", "b")], [("Report",)]
    renamed = [("Filter", "x > 1", "c")]
    graphs = [(a, report), (renamed, report), (a, b, report), (b, a, report), (a + b, report), (a, b + report)]
    assert len({key(*graph) for graph in graphs}) == len(graphs)
    assert key([*a, ("Count",)], [("Filter", "y > 0"), ("Count",)], report) == key(a, report)


def test_only_what_reads_a_per_sample_column_depends_on_the_sample():
    weight = ("DefinePerSample", "w", 'rdfsampleinfo_.GetD("xs")')
    assert (key([weight, ("Sum", "w")]).per_sample, key([weight, ("Sum", "x")]).per_sample) == (True, False)


def test_what_is_impure_has_no_key_and_a_note():
    keys, notes = planned(ANALYSIS, known={"f(y)": Dependencies({}, "it is random")})
    assert keys == {}
    assert notes == ["What depends on Define('f(y)') is not reused: it is random."]


def test_a_column_that_another_branch_changes_has_no_key_and_a_note():
    changing = {"g(y)": Dependencies({}, "it may change a column", frozenset([0]))}
    keys, notes = planned([("Filter", "g(y)"), ("Count",)], ANALYSIS, [("Sum", "x")], known=changing)
    assert list(keys) == [6]
    assert "What reads y is not reused: Filter('g(y)') may change it." in notes


def test_what_has_changed_since_the_last_run_is_named():
    history, expression = DependencyHistory(), Expression("f(y)")
    versions = [{"the code of f": "a", "the value of g": value} for value in "bbc"]
    changes = [history.changes({expression: Dependencies(each)})[expression] for each in versions]
    assert changes == [[], [], ["the value of g"]]


@pytest.mark.parametrize(
    ("code", "columns", "others"),
    [
        ('x > 1e3f && tag == "y" /* v */ // v', ["x"], {"tag"}),
        ("a.b.size() + #v", ["a.b", "R_rdf_sizeof_v"], {"a.b.size"}),
        ("p.x + 'y' + 1.f", [], {"p", "p.x"}),
    ],
)
def test_columns_are_found_as_rdataframe_finds_them(code, columns, others):
    expression = Expression.of(code, dict.fromkeys([*INPUTS, "a", "a.b", "R_rdf_sizeof_v"], "int").get)
    assert ([column.name for column in expression.columns], expression.other_names) == (columns, others)
