import pytest

from hepdeck_model.clusters import ScalableOptions, StartRequest
from hepdeck_model.errors import InputError
from hepdeck_model.records import IoCounters, RunRecord


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wokers": 2}, r"no option 'wokers'\. Did you mean 'workers'"),
        ({"workers": -1}, "workers: must be at least 0$"),
        ({"workers": "two"}, "workers: must be a whole number$"),
        ({"cache_limit": "20"}, "cache_limit: '20' is not a size"),
        ({"idle_minutes": float("nan")}, "idle_minutes"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        ScalableOptions.checked(options)


@pytest.mark.parametrize("name", ["", "..", "a/b", "-a", 'a"b', "a\nb", "a" * 64])
def test_a_name_that_is_not_plain_is_refused(name):
    with pytest.raises(InputError, match="name: use up to 63"):
        StartRequest.checked({"backend": "local", "name": name})


def test_a_run_adds_up_its_counters_and_sums_them_up_in_words():
    run = RunRecord(id="1", cluster="local", state="done", started=0, seconds=2, entries=1000)
    assert run.hit_rate == 0
    run = run.plus(IoCounters(bytes_from_cache=3000)).plus(IoCounters(bytes_from_origin=1000, cache_faults=2))
    assert repr(run) == (
        "<Run done: 1,000 entries in 2.0 s, 3.0 kB from cache, 1.0 kB from origin, hit rate 75.0%, 2 cache faults>"
    )
    assert RunRecord.model_validate_json(run.model_dump_json()) == run
