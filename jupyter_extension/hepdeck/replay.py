"""What the scripts that History exports call, to restore the state that their run had."""

from collections.abc import Mapping


def set_global(
    name: str, streamed: str, classes: tuple[tuple[str, tuple[str, ...]], ...] = (), *, is_member: bool = False
) -> None:
    """Give a C++ global, such as a container or a histogram, the value that a run has recorded."""
    from hepdeck_engine.rdf.kernel.provenance import replay

    replay.set_global(name, streamed, classes, is_member=is_member)


def set_seeds(graph: int, seed: int, generators: Mapping[str, str]) -> None:
    """Have the workers draw the random numbers of a recorded run, in this graph of the next run."""
    from hepdeck_engine.rdf.kernel.provenance import replay

    replay.NEXT_SEEDS[graph] = (seed, generators)
