# shellcheck shell=bash
# The suites of `./run test`. Sourced by ./run, after setup.sh.

: "${root:?}"
# shellcheck source=scripts/long_tests.sh
source "$root/scripts/long_tests.sh"
suites=(lint native federation engines reuse examples batch platforms lab facility wheel soak oldest)
# Three shells each take the next of these, the longest first. The wheel rebuilds the pages that the browser tests use.
turns=("lab facility wheel" engines batch reuse examples platforms)
# One of them begins with these, which mostly wait for servers or can make do with idle CPU time.
light_turn="native federation lint soak oldest"
quick=
left_out=build/long-tests
browser_tests=(--grep-invert '(platforms|facility-accounts|explore).spec')
failures=()

# Goes on after a failure, so that one run shows them all.
check() {
  echo "==> $*"
  "$@" || failures+=("$*")
}

check_pytest() {
  check pytest --quiet --durations=12 ${quick:+-m "not slow"} ${left_out:+"@$left_out"} "$@"
}

suite_lint() {
  set_up_lab
  check ruff check
  check ruff format --check
  check nice mypy
  check lint-imports
  check shellcheck --external-sources run .ci/run scripts/*.sh cache_admin/native/{lint,fuzz/run}.sh docs/deploy/oscar/script.sh \
    backend_adapters/hepdeck_backends/environment/bootstrap.sh
  check hadolint docs/deploy/Containerfile
  check cfn-lint docs/deploy/lambda.yaml
  check clang-format --dry-run -Werror engine/hepdeck_engine/rdf/include/{,*/}*.hxx cache_admin/hepdeck_cache/*.cxx testbed/hepdeck_testbed/processes/*.c
  check nice npm run --silent lint
  [ -n "$quick" ] || check nice cache_admin/native/lint.sh
}

suite_native() {
  check nice cmake --build build/native --parallel "$(nproc)" --target native_tests
  check ctest --test-dir build/native --output-on-failure
  [ -n "$quick" ] || check cache_admin/native/fuzz/run.sh
  check_pytest cache_admin testbed --ignore=cache_admin/tests/federation
}

# In a process of its own, which moves to the testbed's login node. Then XRootD 6's client, as pip installs it.
suite_federation() {
  [ -z "$quick" ] || return 0
  check_pytest {cache_admin,engine}/tests/federation
  check_pytest backend_adapters/tests/batch/test_logins.py # XrdCl reads its authorities once in a process
  local folder=$root/build/xrootd-6
  [ -d "$folder" ] || check python -m pip install --quiet --root-user-action ignore --no-deps --only-binary xrootd \
    --target "$folder" 'xrootd==6.*' fsspec-xrootd
  PYTHONPATH=$folder check_pytest cache_admin/tests/test_reads.py backend_adapters/tests/analyses/other_tools/test_uproot.py
  PYTHONPATH=$folder check_pytest cache_admin/tests/federation/test_{failover,logins}.py -k "not twenty_seconds"
}

suite_engines() {
  check_pytest model engine backend_adapters benchmarks --ignore=backend_adapters/tests/{batch,remote,platforms} \
    --ignore={engine,backend_adapters}/tests/analyses --ignore=engine/tests/federation
  # In a process of its own, since these tests load ROOT and that cannot be undone.
  [ -n "$quick" ] || check_pytest {engine,backend_adapters}/tests/analyses jupyter_extension \
    --ignore=backend_adapters/tests/analyses/{other_tools,platforms} --ignore=engine/tests/analyses/reuse \
    -k "not relayed" # which `oldest` runs
}

# In a process of its own, since the headers that these tests include slow all later runs down.
suite_reuse() {
  [ -n "$quick" ] || check_pytest engine/tests/analyses/reuse
}

suite_examples() {
  check_pytest docs
  [ -z "$quick" ] || return 0
  check_pytest backend_adapters/tests/analyses/other_tools
  check_pytest notebooks
}

# The parts that reach furthest into Dask, JupyterLab and boto3, on the oldest of each that pyproject.toml allows.
suite_oldest() {
  [ -z "$quick" ] || return 0
  set_up_lab
  local dask lab boto folder pages=server/hepdeck_server/labextension
  floor() { sed -nE "/\"$1>=/{s/.*>=([0-9.]+).*/\1/p;q}" pyproject.toml; }
  dask=$(floor distributed) lab=$(floor jupyterlab) boto=$(floor boto3)
  folder=$root/build/oldest-$dask-$lab-$boto
  # No pydantic before 2.12 runs on Python 3.14. httpx is JupyterLab's, and s3transfer is boto3's.
  [ -d "$folder" ] || check python -m pip install --quiet --root-user-action ignore --no-deps --no-compile --target "$folder" \
    {dask,distributed}=="$dask" jupyterlab=="$lab" httpx httpcore {boto3,botocore}=="$boto" 's3transfer==0.10.*' \
    pydantic==2.12.0 pydantic-core==2.41.1
  local -x PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH} JUPYTER_PATH=$folder/share/jupyter JUPYTERLAB_DIR=$folder/share/jupyter/lab
  # A copy, since `wheel` may be rebuilding the pages in the other shell. A build writes "_build" when it ends.
  mkdir -p "$JUPYTER_PATH/labextensions"
  for _ in {1..60}; do
    grep -qs '"_build"' $pages/package.json && cp -rT $pages "$JUPYTER_PATH/labextensions/hepdeck" && break
    sleep 1
  done
  check_pytest backend_adapters/tests/analyses/test_lost_workers.py backend_adapters/tests/platforms/test_sealed_bucket.py \
    -k "relayed or claim" -W ignore::DeprecationWarning:botocore.auth
  check npx playwright test --config ui-tests --project=oldest
}

suite_batch() {
  check_pytest backend_adapters/tests/remote
  # In a process of its own, which moves to the testbed's login node.
  check_pytest backend_adapters/tests/batch --ignore=backend_adapters/tests/batch/test_logins.py
}

suite_platforms() {
  check_pytest backend_adapters/tests/platforms
  [ -n "$quick" ] || check_pytest backend_adapters/tests/analyses/platforms
}

suite_lab() {
  set_up_lab
  check_pytest server --ignore=server/tests/facility
  check npm test --silent
  [ -n "$quick" ] || check npm run --silent test:ui -- "${browser_tests[@]}"
}

suite_facility() {
  set_up_lab
  check_pytest server/tests/facility
  [ -n "$quick" ] || check npm run --silent test:facility -- "${browser_tests[@]}"
}

suite_wheel() {
  [ -z "$quick" ] || return 0
  set_up_lab
  check_pytest scripts
}

suite_soak() {
  [ -n "$quick" ] || check python -m hepdeck_testbed.soak --minutes 0 --longest-fault 5 --seed 1
}

# Fails if any check did.
run_suites() {
  local suite
  for suite; do
    "suite_$suite"
    echo "==> $suite ended at $SECONDS s"
  done
  [ ${#failures[@]} = 0 ] || fail "$(printf 'FAILED: %s\n' "${failures[@]}")"
}

# The shell that claims a turn's folder runs it. It prints each turn whole, so that the shells do not mix.
run_turns() {
  local turn folder failed=
  for turn; do
    folder=build/turns/${turn// /-}
    mkdir "$folder" 2>/dev/null || continue
    echo "==> $turn: running, with its output in $folder/log"
    # shellcheck disable=SC2086 # a turn may be several suites
    (run_suites $turn) >"$folder/log" 2>&1 || failed=yes
    cat "$folder/log"
  done
  [ -z "$failed" ]
}

run_in_three_shells() {
  set_up_lab
  rm -rf build/turns
  mkdir -p build/turns
  # Of the quick suites, `native` alone is the longest.
  [ -z "$quick" ] || { turns+=("${light_turn#native }") && light_turn=native; }
  # A pipeline that carries nothing. Background jobs would ignore Ctrl-C. The end repeats Playwright's errors, and all failures.
  run_turns "$light_turn" "${turns[@]}" >&2 | run_turns "${turns[@]}" >&2 | run_turns "${turns[@]}" ||
    fail "$(grep -hE -A12 '^ +[0-9]+\) \[' build/turns/*/log; grep -h ^FAILED build/turns/*/log)"
}

run_tests() {
  local chosen=
  while [ $# -gt 0 ]; do
    case "$1" in
      --quick) quick=yes ;;
      --long) left_out='' browser_tests=() ;;
      --only)
        shift
        [[ " ${suites[*]} " == *" ${1:-} "* ]] || fail "--only takes one of: ${suites[*]}."
        chosen=$1
        ;;
      *) fail "./run test takes --quick, --long and --only SUITE, not $1." ;;
    esac
    shift
  done
  unset PYTHONDONTWRITEBYTECODE # the tests start hundreds of processes
  set_up
  [ -z "${HEPDECK_TEST_DATA:-}" ] || HEPDECK_TEST_DATA=$(realpath -m "$HEPDECK_TEST_DATA")
  cd "$root" || exit
  mkdir -p build
  [ -z "$left_out" ] || printf -- '--deselect=%s\n' "${long_tests[@]}" >"$left_out"
  if [ -n "$chosen" ]; then
    run_suites "$chosen"
  else
    run_in_three_shells
  fi
  echo "All checks passed in $SECONDS s."
}
