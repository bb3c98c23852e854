#!/bin/bash
# Fuzzes the parsers under the address and undefined-behaviour sanitizers: run.sh [SECONDS_EACH [TARGET...]]
# The targets are the folders of seeds/. Needs clang-16 and libclang-rt-16-dev, or another Clang in CLANG_SUFFIX.
# The corpus, the logs and any input that fails are kept in build/fuzz/results.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-60}
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || mapfile -t targets < <(ls tests/fuzz/seeds)
suffix=${CLANG_SUFFIX--16}

cmake --preset sanitize -B build/fuzz -DTUTTI_FUZZ=ON -DCMAKE_C_COMPILER="clang$suffix" \
  -DCMAKE_CXX_COMPILER="clang++$suffix" -DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=fuzzer-no-link" >/dev/null
cmake --build build/fuzz --target fuzz_parsers fuzz_recording --parallel "${JOBS:-$(nproc)}"

status=0
for target in "${targets[@]}"; do
  results=build/fuzz/results/$target
  mkdir -p "$results/corpus"
  program=build/fuzz/tests/fuzz/fuzz_parsers
  [ "$target" != recording ] || program=build/fuzz/tests/fuzz/fuzz_recording
  if TUTTI_FUZZ_TARGET=$target $program -max_total_time="$seconds" -max_len=4096 -timeout=10 \
    -artifact_prefix="$results/" "$results/corpus" "tests/fuzz/seeds/$target" >"$results/log" 2>&1; then
    echo "$target: $(tail -n 1 "$results/log")"
  else
    echo "$target: FAILED; see $results/log"
    status=1
  fi
done
exit $status
