"""The run that fills caches. It is a loop over some columns, so it is split and placed as any analysis of them is."""

import pickle
import uuid
from collections.abc import Sequence

from hepdeck_cache.columns import read_layout
from hepdeck_engine.dataset import Dataset, File
from hepdeck_engine.kernel.executor import Executor
from hepdeck_engine.kernel.run import Run
from hepdeck_engine.tasks import Graph, Plan, Step, UserCode


def warming(executor: Executor, urls: Sequence[str], columns: Sequence[str], tree: str | None) -> Run:
    """Return a run that reads these columns of these files. It needs no ROOT in this process."""
    layout = read_layout(urls[0], tree)
    chosen = {column.name for column in layout.choose(columns)}
    # An untyped collection, which ROOT names _collection0, is read through the columns that stand for its members.
    names = [column.name for column in layout.columns if column.name in chosen and column.type != "record"]
    names = [name for name in names if not name.startswith("_collection")]
    calls: list[tuple[str, tuple[str, ...]]] = []
    for index, name in enumerate(names):
        # The filter reads an alias, since a column's name need not be a C++ identifier.
        calls += [("Alias", (f"hepdeck_warm{index}", name)), ("Filter", (f"(void)hepdeck_warm{index}, true",))]
    calls.append(("Count", ()))
    steps = tuple(
        Step(parent + 1, parent, call, pickle.dumps((arguments, {})), wanted=call == "Count")
        for parent, (call, arguments) in enumerate(calls)
    )
    plan = Plan(uuid.uuid4().hex, (Graph(steps, layout.is_ntuple),), UserCode())
    return Run(executor, plan, [Dataset(tuple(File(url, layout.name) for url in urls))], {}, kind="warming")
