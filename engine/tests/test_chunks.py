from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_engine.chunks import count_parts, entry_range


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(1, 10**6), max_size=40), st.integers(1, 60))
def test_chunks_cover_every_entry_once_and_end_with_clusters(cluster_sizes, parts):
    boundaries = list(accumulate(cluster_sizes, initial=0))
    ranges = [entry_range(boundaries, part, parts) for part in range(parts)]
    assert (ranges[0][0], ranges[-1][1]) == (0, sum(cluster_sizes))
    assert all(left[1] == right[0] for left, right in pairwise(ranges))
    assert all(start <= stop and stop in boundaries for start, stop in ranges)


@pytest.mark.parametrize(
    ("boundaries", "at_least", "parts"),
    [
        ([0], 4, 1),
        ([0, 25, 50, 75, 100], 1, 1),
        ([0, 25, 50, 75, 100], 3, 3),
        ([0, 25, 50, 75, 100], 50, 4),
        (range(0, 500_001, 100_000), 1, 1),
        (range(0, 1_200_001, 100_000), 1, 3),
        ([0, 10**7], 1, 1),
    ],
)
def test_the_number_of_chunks_follows_the_file(boundaries, at_least, parts):
    assert count_parts(boundaries, at_least) == parts
