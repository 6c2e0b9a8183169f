import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from hepdeck_backends.supervisor.jobs.sizing import Change, Demand, LiveJob, poll_interval, renewal_age, resize
from hepdeck_model.clusters import ScaleRequest


def test_new_workers_take_the_lowest_free_numbers():
    assert resize([LiveJob("a", (3, 4), running=True)], 7, per_job=2) == Change(submit=((1, 2), (5, 6), (7,)))


def test_queued_jobs_go_before_running_ones_and_come_back_smaller():
    jobs = [LiveJob("queued", (1, 2, 3), running=False), LiveJob("running", (4, 5, 6), running=True)]
    assert resize(jobs, 4, per_job=3) == Change(cancel=("queued",), retire=(1, 2, 3), submit=((1,),))
    assert resize(jobs, 1, per_job=3) == Change(cancel=("queued",), retire=(1, 2, 3, 5, 6))


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 40), st.booleans()), max_size=10), st.integers(1, 8))
def test_any_series_of_sizes_is_met_exactly_and_then_left_alone(sizes, per_job):
    jobs = []
    for step, (wanted, running) in enumerate(sizes):
        change = resize(jobs, wanted, per_job)
        jobs = [
            LiveJob(job.name, tuple(number for number in job.workers if number not in change.retire), job.running)
            for job in jobs
            if job.name not in change.cancel
        ] + [LiveJob(f"{step}-{workers}", workers, running) for workers in change.submit]

        numbers = [number for job in jobs for number in job.workers]
        assert len(numbers) == len(set(numbers)) == wanted
        assert all(1 <= len(job.workers) <= per_job for job in jobs)
        assert resize(jobs, wanted, per_job) == Change()


def test_an_adaptive_cluster_remembers_its_demand_for_a_while():
    demand, adaptive = Demand(memory_seconds=60), ScaleRequest(workers=10, min_workers=1)
    for now, workers in ((0, 50), (30, 4), (40, 0)):
        demand.note(now, workers)
    assert [demand.wanted(now, adaptive) for now in (50, 70, 95)] == [10, 4, 1]
    assert demand.wanted(95, ScaleRequest(workers=10)) == 10


def test_the_numbers_of_workers_that_are_leaving_are_not_given_out():
    assert resize([LiveJob("a", (2,), running=True)], 3, per_job=1, reserved={1, 3}) == Change(submit=((4,), (5,)))


def test_jobs_that_start_together_are_renewed_apart_and_in_time():
    ages = sorted(renewal_age(3600, worker) for worker in range(1, 101))
    assert 0.7 * 3600 <= ages[0] < ages[-1] <= 0.9 * 3600
    assert all(1 < later - earlier < 15 for earlier, later in itertools.pairwise(ages))


def test_a_job_that_waits_for_an_hour_costs_few_queries():
    now, queries = 0.0, 0
    while now < 3600:
        now, queries = now + poll_interval(3, now, is_steady=False), queries + 1
    assert (poll_interval(3, 0, is_steady=False), queries) == (3, 47)
    assert poll_interval(600, 10**6, is_steady=True) == 600
