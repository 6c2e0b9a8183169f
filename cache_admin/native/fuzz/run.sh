#!/usr/bin/env bash
# Fuzzes the journal's readers with libFuzzer, ASan and UBSan. Run it inside the environment.
#
#   run.sh            a short, seeded run
#   run.sh SECONDS    a run with a new seed, which goes on from the inputs in build/fuzz/corpus
#
# An input that fails is kept in build/fuzz. To see it fail again: build/fuzz/journal_fuzzer INPUT
set -euo pipefail

if [ $# -gt 1 ] || [[ ! ${1-1} =~ ^[1-9][0-9]*$ ]]; then
  echo "Usage: $0 [SECONDS]" >&2
  exit 2
fi
native=$(realpath "$(dirname "$0")/..")
build=$(realpath -m "$native/../../build/fuzz")
mkdir -p "$build/corpus"

# As one unit, since most of the time would go on parsing the same system headers again.
for source in "$native"/src/{base/*,content/sharing,journal/*,journal/*/*,read/counters}.cpp "$native"/fuzz/*.cpp; do
  echo "#include \"$source\""
done >"$build/journal_fuzzer.cpp"
clang++ -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -D_GLIBCXX_ASSERTIONS -I"$native/src" -isystem "$CONDA_PREFIX/include" -Wl,-rpath,"$CONDA_PREFIX/lib" \
  "$build/journal_fuzzer.cpp" -o "$build/journal_fuzzer"

# In memory if possible: every input writes a cache.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -r "$scratch"' EXIT
if [ $# = 0 ]; then
  options=(-seed=1 -runs=3000 -max_total_time=20)
else
  options=(-max_total_time="$1" "$build/corpus")
fi
if ! TMPDIR=$scratch "$build/journal_fuzzer" -max_len=1024 -len_control=0 -timeout=30 -artifact_prefix="$build/" \
  "${options[@]}" >"$build/log" 2>&1; then
  tail -n 80 "$build/log"
  exit 1
fi
grep -E '^#[0-9]+\s+DONE|^Done' "$build/log"
