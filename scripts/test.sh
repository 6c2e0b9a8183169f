# shellcheck shell=bash
# The suites of `./run test`. Sourced by ./run, after setup.sh.

: "${root:?}"
suites=(lint native engines batch lab wheel)
quick=
failures=()

# Goes on after a failure, so that one run shows them all.
check() {
  echo "==> $*"
  "$@" || failures+=("$*")
}

check_pytest() {
  check pytest --quiet ${quick:+-m "not slow"} "$@"
}

suite_lint() {
  set_up_lab
  check ruff check
  check ruff format --check
  check mypy
  check lint-imports
  check shellcheck --external-sources run .ci/run scripts/*.sh cache_admin/native/lint.sh
  check clang-format --dry-run -Werror engine/hepdeck_engine/rdf/*.hxx testbed/hepdeck_testbed/confine.c
  check npm run --silent lint
  [ -n "$quick" ] || check cache_admin/native/lint.sh
}

suite_native() {
  check cmake --build build/native --parallel "$(nproc)" --target native_tests
  check ctest --test-dir build/native --output-on-failure
  check_pytest cache_admin testbed
}

suite_engines() {
  check_pytest model engine backend_adapters benchmarks --ignore=backend_adapters/tests/{batch,remote}
  # In a process of its own, since these tests load ROOT and that cannot be undone.
  [ -n "$quick" ] || check_pytest jupyter_extension
}

suite_batch() {
  check_pytest backend_adapters/tests/{batch,remote}
}

suite_lab() {
  set_up_lab
  check_pytest server
  check npm test --silent
  [ -n "$quick" ] || check npm run --silent test:ui
}

suite_wheel() {
  [ -z "$quick" ] || return 0
  set_up_lab
  check_pytest scripts
}

run_tests() {
  local chosen=("${suites[@]}") suite
  while [ $# -gt 0 ]; do
    case "$1" in
      --quick) quick=yes ;;
      --only)
        shift
        [[ " ${suites[*]} " == *" ${1:-} "* ]] || fail "--only takes one of: ${suites[*]}."
        chosen=("$1")
        ;;
      *) fail "./run test takes --quick and --only SUITE, not $1." ;;
    esac
    shift
  done
  set_up
  cd "$root" || exit
  for suite in "${chosen[@]}"; do
    "suite_$suite"
  done
  [ ${#failures[@]} = 0 ] || fail "$(printf 'FAILED: %s\n' "${failures[@]}")"
  echo "All checks passed in $SECONDS s."
}
