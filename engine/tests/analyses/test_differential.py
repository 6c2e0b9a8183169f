"""Random graphs over random splits of small files, against local RDataFrame."""

import random

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("reuse")]

# Few expressions in many arrangements, since each new one must be compiled three times over.
FILTERS = ["x % 3 != 0", "y > 0.3", "a < 150", "x > 260", "rdfentry_ % 2 == 0", "Sum(v > 0.5) > 0"]
REDEFINITIONS = ["a + y", "a * 2", "a + double(rdfentry_)"]
ACTIONS = ["Count", "Sum", "Mean", "StdDev", "Min", "Max", "Histo1D", "AsNumpy"]


def book(root, frame, seed):
    """Book a random graph. Return a function for each result, which turns that into a list of numbers."""
    chance = random.Random(seed)
    top = frame.Define("a", "double(x)").Define("v", "ROOT::RVecD{y, z}")
    nodes = [top]
    for number in range(chance.randint(2, 7)):
        parent = chance.choice(nodes)
        if chance.random() < 0.6:
            nodes.append(parent.Filter(chance.choice(FILTERS), f"cut{number}"))
        elif chance.random() < 0.5 or "y" in str(parent.GetVariations().AsString()):
            nodes.append(parent.Define(f"b{number}", chance.choice(REDEFINITIONS)).Alias(f"c{number}", f"b{number}"))
        else:
            nodes.append(parent.Vary("y", "ROOT::RVecD{y * 0.5, y * 2}", 2, "y"))
    results = [read(root, chance.choice(nodes[1:]), chance) for _ in range(6)]
    report = nodes[-1].Filter("x >= 0", "last").Report()
    return [*results, lambda: [count for cut in report.GetValue() for count in (cut.GetPass(), cut.GetAll())]]


def read(root, node, chance):
    action = chance.choice(ACTIONS)
    column = chance.choice(
        ["a", "y", *sorted(str(name) for name in node.GetDefinedColumnNames() if str(name)[0] == "b")]
    )
    if action == "AsNumpy":
        rows = node.AsNumpy([column], lazy=True)
        return lambda: rows.GetValue()[column].tolist()  # noqa: PLW0108 - GetValue must wait until all is booked
    if action == "Count":
        result = node.Count()
    elif action == "Histo1D":
        result = node.Histo1D(("h", "", 12, 0, 300), column, "z")
    else:
        result = getattr(node, action)(column)
    varied = root.RDF.Experimental.VariationsFor(result)

    def numbers():
        values = [varied[key] for key in sorted(map(str, varied.GetKeys()))]
        if action != "Histo1D":
            return values
        return [
            figure(index) for each in values for figure in (each.GetBinContent, each.GetBinError) for index in range(14)
        ]

    return numbers


@pytest.mark.parametrize("seed", range(12))
def test_a_random_graph_over_a_random_split(root, cluster, write_file, origin, seed):
    chance = random.Random(seed)
    edges = [0, *sorted(chance.choices(range(1, 300), k=chance.randint(0, 9))), 300]
    names = [
        write_file(start, stop - start, ntuple=seed % 2 == 1, cluster=chance.randint(1, 40))
        for start, stop in zip(edges, edges[1:], strict=False)  # noqa: RUF007
    ]
    local = book(root, root.RDataFrame("t", [str(origin.directory / name) for name in names]), seed)
    frame = cluster.RDataFrame("t", [origin.url(name) for name in names], npartitions=chance.randint(1, 30))

    for ours, theirs in zip(book(root, frame, seed), local, strict=True):
        assert ours() == pytest.approx(theirs(), rel=1e-11)
    assert cluster.last_run.entries == 300


@pytest.mark.parametrize(("files", "npartitions"), [(7, 25), (7, 55), (1, 49), (3, 47)])
def test_no_number_of_partitions_loses_the_last_entry(cluster, write_file, origin, ntuple, files, npartitions):
    urls = [origin.url(write_file(entries=101, ntuple=ntuple))] * files
    assert cluster.RDataFrame("t", urls, npartitions=npartitions).Count().GetValue() == 101 * files
