from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_engine.alignment import align
from hepdeck_engine.dataset import File, Friend

SIZES = st.lists(st.integers(0, 4), min_size=1, max_size=12)


@settings(derandomize=True, database=None, deadline=None)
@given(SIZES, st.lists(SIZES, max_size=3))
def test_each_entry_meets_the_friends_entry_with_its_number(main_sizes, friends_sizes):
    contents = {}

    def chain(name, sizes):
        files = [File(f"{name}/{index}", "t") for index in range(len(sizes))]
        for index, file in enumerate(files):
            contents[file] = list(range(sum(sizes[:index]), sum(sizes[: index + 1])))
        return tuple(files)

    files = chain("main", main_sizes)
    friends = [Friend(str(n), chain(n, [*sizes, sum(main_sizes)])) for n, sizes in enumerate(friends_sizes)]
    alignments = align(files, friends, {file: len(entries) for file, entries in contents.items()})

    for file, alignment in zip(files, alignments, strict=True):
        assert contents[file] == list(range(alignment.offset, alignment.offset + len(contents[file])))
        assert sum(len(contents[each]) for each in alignment.before) == alignment.entries_before
        for friend in alignment.friends:
            beside = [entry for each in friend.files for entry in contents[each]][alignment.entries_before :]
            assert beside[: len(contents[file])] == contents[file]


def test_friends_that_are_split_like_the_dataset_need_no_other_file():
    files, beside = ([File(f"{name}{index}", "t") for index in range(3)] for name in ("main", "friend"))
    alignments = align(files, [Friend("f", tuple(beside))], dict.fromkeys(files + beside, 10))
    assert [(each.before, each.friends[0].files) for each in alignments] == [((), (file,)) for file in beside]
