# shellcheck shell=bash
# The tests that only `./run test --long` runs, by the beginnings of their ids. Sourced by test.sh.
# Most repeat on another backend, cache, format or script what a test in every run checks.

backends=backend_adapters/tests
tutorials=$backends/analyses/other_tools/test_tutorials.py::test_a_tutorial_gives_local_results
platforms=$backends/analyses/platforms
every_backend=$platforms/test_every_backend.py
analyses=engine/tests/analyses
on_each_cache=("$analyses/conformance/test_every_kind.py::test_"{the_life_of_a_dataset,a_file_replaced_at_the_origin_gives_the_new_answer})

long_tests=(
  "${tutorials}[df"{000,002,003,004,006,008,010,012,017,019,021,024,03,103,104,105,106,107}
  "$backends/analyses/test_lost_workers.py::test_a_run_outlives_its_workers_and_repeats_no_finished_chunk[direct"
  "$backends/analyses/test_lost_workers.py::test_two_kernels_take_turns"
  "$backends/analyses/test_provenance.py::test_"{a_script_repeats,a_failed_run}
  "$backends/batch/test_jobqueue.py::test_an_analysis_"{on_grid_engine,"with_the_sites_defaults[htcondor"}
  "$backends/batch/test_outages.py::test_a_job_that_is_held_for_memory"
  "$backends/batch/test_shipping.py::test_spooled_jobs_behind_nat"
  "$backends/batch/test_workers.py::test_a_cluster_analyses_scales_replaces_a_job_and_leaves_none[htcondor"
  "$backends/remote/test_existing.py::test_a_late_worker_with_threads_runs_an_analysis_and_outlives_the_stop"
  "$every_backend::test_a_cancelled_run_ends_its_task["{dask,spark}
  "$every_backend::test_a_snapshot_is_one_file_in_order_although_a_worker_is_killed["{dask,spark,oscar}
  "$every_backend::test_a_snapshot_keeps_parts_at_an_origin["{dask,oscar}
  "$every_backend::test_a_task_whose_worker_is_killed_counts_once"
  "$every_backend::test_a_users_error_comes_back_with_its_cause[dask"
  "$every_backend::test_variations_a_header_an_empty_file_and_rntuple_in_one_rungraphs[dask"
  "$platforms/test_lambda.py::test_a_task_that_meets_the_time_limit_is_split_in_two"
  "$platforms/test_oscar.py::test_"{events_that_come_twice_late_or_never_change_nothing,no_job_merges_the_output_of_a_snapshot}"[coordinated"
  "$platforms/test_spark.py::test_local_spark_reads_a_distributed_file_and_reuses_results"
  "$analyses/reuse/test_edits.py"
  "$analyses/reuse/test_shared_columns.py::test_"{another_analysis_reads_nothing_from_the_origin,what_rests_on_a_users_word_is_not_shared,damaged_columns_and_a_store_that_is_gone_cost_only_time}"[bucket"
  "$analyses/reuse/test_workers_code.py::test_"{xgboost_and_onnx,python_functions_run_on_workers,a_prompt_that_runs_again}
  "$analyses/test_caching.py::test_a_restarted_cluster_of_another_size"
  "$analyses/test_differential.py::test_a_random_graph_over_a_random_split["{0,1,6,7,8,9}
  "$analyses/test_generated_loop.py::test_a_random_graph_and_its_edits["{2,3}
  "$analyses/test_interface.py::test_"{every_public_method_works,templates_decide_the_type}
  "$analyses/test_snapshot.py::test_"{"a_skipped_file_leaves_no_entry[True",a_result_that_is_lost_before}
  "engine/tests/federation/test_analyses.py::test_a_corrupt_replica_is_passed_over_and_spoils_no_good_one[pages"
  "$analyses/test_recovery.py::test_"{an_origin_that_is_lost_mid_read_and_comes_back,bad_files_are_skipped_whole_and_listed}"[RNTuple"
  "$analyses/test_scale.py::test_"{chunks_return_to_the_cache_that_has_them,a_new_runner_has,memory_stays_flat_over_100_reruns}
  "$analyses/test_stacks.py::test_"{a_file_that_is_replaced,a_skim,a_range,sums_that,what_would,filters_may}
  "server/tests/test_lab_data.py::TestWithACluster::test_"{weights_are,two_dimensions,a_stack_finds}
  "$analyses/test_snapshot.py::test_the_file_is_that_of_local_rdataframe[RNTuple"
  "cache_admin/tests/test_offline.py::test_a_cluster_runs_offline_and_names_the_cause_when_a_column_is_not_cached"
  "docs/tests/test_getting_started.py::test_the_readers_script_gives_the_same_result_and_reruns_without_the_origin"
  "docs/tests/test_walk_throughs.py::test_the_new_cache_serves_a_second_read_and_lists_its_file"
  "server/tests/facility/test_keeping_warm.py::test_the_columns_that_were_read"
  "server/tests/facility/test_history.py::test_the_replay_predicts"
  "jupyter_extension/tests/test_explore.py::test_"{events_keep,a_bin_lists,a_filter_that_guards,a_range_and}
  "notebooks/tests/test_examples.py::test_"{corrections_and_models,b_decays}
)
for cache in forwarding prefetch journal+ "journal over mount" {xcache,bucket,"journal over http"}-RNTuple; do
  long_tests+=("${on_each_cache[@]/%/[$cache}")
done
