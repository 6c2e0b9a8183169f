import pickle

from hepdeck_engine.mentions import names_read
from hepdeck_engine.tasks import Graph, Step


def graph(*calls):
    steps = (
        Step(number + 1, number, name, pickle.dumps((args, {})), wanted=number == len(calls) - 1)
        for number, (name, *args) in enumerate(calls)
    )
    return Graph(tuple(steps))


def test_labels_members_comments_and_defined_names_are_no_columns_to_read():
    names = names_read(
        graph(
            ("Define", "shadow", "pair.first + eta // phi"),
            ("Filter", 'shadow > pt && kind != "mass"', "charge"),
            ("Histo1D", ("energy", "", 1, 0, 1), "shadow", "weight"),
        )
    )
    assert names == ["eta", "kind", "pair", "pt", "weight"]


def test_a_snapshot_reads_through_root_alone():
    assert names_read(graph(("Filter", "pt > 1"), ("Snapshot", "t", "out.root"))) == []
