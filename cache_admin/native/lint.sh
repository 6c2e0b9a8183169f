#!/usr/bin/env bash
# Checks the format of all C++ and runs clang-tidy on it. Run it inside the environment, from the repository's root.
# Given names of folders, such as journal or tests, it runs clang-tidy on those alone.
set -euo pipefail

native=$PWD/cache_admin/native
find "$native" engine/native -name '*.[ch]pp' -print0 | xargs -0 clang-format --dry-run -Werror

# conda's clang-tidy comes without headers of its own, so it gets GCC's. It cannot parse GCC's vector intrinsics,
# which xxHash would include.
flags=(-std=c++20 -Wall -Wextra -I"$native/src" -nostdinc -U__SSE2__ -DXXH_VECTOR=0 -DHEPDECK_XROOTD=5)
while read -r directory; do
  flags+=(-isystem "$directory")
done < <("$CXX" -xc++ -E -v /dev/null 2>&1 | sed -n '/^#include <...>/,/^End of search/s/^ //p')
for directory in include include/xrootd include/xrootd/private; do
  flags+=(-idirafter "$CONDA_PREFIX/$directory")
done

# Most of the time would go on parsing the same system headers again, so each folder is checked as one unit,
# together with its subfolders.
# The static analyzer looks into included sources only if the unit's name starts with UnifiedSource.
units=$(mktemp -d)
trap 'rm -r "$units"' EXIT
find "$native" -name '*.cpp' | sort | while read -r source; do
  relative=${source#"$native"/}
  relative=${relative#src/}
  echo "#include \"$source\"  // NOLINT(bugprone-suspicious-include)" >>"$units/UnifiedSource-${relative%%/*}.cpp"
done
for source in "$PWD"/engine/native/src/*.cpp; do
  echo "#include \"$source\"  // NOLINT(bugprone-suspicious-include)" >>"$units/UnifiedSource-loop.cpp"
done
flags+=(-I"$PWD/engine/hepdeck_engine/rdf/include/generated")
# doctest would name its test cases after line numbers, which repeat within a unit.
flags+=(-DDOCTEST_COUNTER=__COUNTER__)
# Unbounded, the analyzer takes minutes.
flags+=(-Xclang -analyzer-config -Xclang max-nodes=15000)

# Each unit takes the configuration that lies beside it. The analyzer sees leaks in doctest's strings that are none.
cp .clang-tidy "$units"
mkdir "$units/tests"
mv "$units/UnifiedSource-tests.cpp" "$units/tests"
echo "{InheritParentConfig: true, Checks: -clang-analyzer-cplusplus.NewDeleteLeaks}" >"$units/tests/.clang-tidy"

for folder in "${@:-*}"; do
  find "$units" -name "UnifiedSource-$folder.cpp" -print0
done | sort -rz | xargs -0 -P2 -I{} clang-tidy --quiet {} -- "${flags[@]}"
