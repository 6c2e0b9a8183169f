# shellcheck shell=bash
# The tests that only `./run test --long` runs, by the beginnings of their ids. Sourced by test.sh.
# Most repeat on another backend, format or script what a test in every run checks.

analyses=backend_adapters/tests/analyses
every_backend=$analyses/platforms/test_every_backend.py
# shellcheck disable=SC2034 # test.sh reads it
long_tests=(
  "$analyses/other_tools/test_tutorials.py::test_a_tutorial_gives_local_results[df"{000,003,004,008,010,012,017,021,024,031,032,033,034,035,036,037,103,105,106,107}
  "$analyses/platforms/test_oscar.py::test_no_job_merges_the_output_of_a_snapshot[coordinated"
  "$analyses/platforms/test_spark.py::test_local_spark_reads_a_distributed_file_and_reuses_results"
  "$analyses/test_lost_workers.py::test_a_run_outlives_its_workers_and_repeats_no_finished_chunk[direct"
  "$every_backend::test_a_cancelled_run_ends_its_task[dask"
  "$every_backend::test_a_snapshot_is_one_file_in_order_although_a_worker_is_killed["{dask,oscar}
  "$every_backend::test_a_snapshot_keeps_parts_at_an_origin["{dask,oscar}
  "$every_backend::test_a_task_whose_worker_is_killed_counts_once["{dask,spark,lambda}
  "$every_backend::test_a_users_error_comes_back_with_its_cause[dask"
  "$every_backend::test_variations_a_header_an_empty_file_and_rntuple_in_one_rungraphs[dask"
  "backend_adapters/tests/batch/test_workers.py::test_a_cluster_analyses_scales_replaces_a_job_and_leaves_none[htcondor"
  "docs/tests/test_walk_throughs.py::test_the_new_cache_serves_a_second_read_and_lists_its_file"
  "engine/tests/analyses/conformance/test_every_kind.py::test_the_life_of_a_dataset[journal+"{bucket,xcache}-RNTuple
  "engine/tests/analyses/reuse/test_edits.py::test_every_step_of_a_random_sequence_of_edits[1"
)
