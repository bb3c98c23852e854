#!/bin/bash
# Runs every linter, and fails if any of them objects. Needs a finished build: use `make lint`.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

status=0

# check 'FILE-NAME-REGEX' COMMAND...
check() {
  echo "== $2"
  find .ci bench examples packaging scripts src tests -type f -regextype posix-extended -regex "$1" -print0 |
    xargs -0 --no-run-if-empty "${@:2}" || status=1
}

check '.*\.(c|h|cpp|hpp)' clang-format --dry-run --Werror
# Third-party modules count as untyped, so that the result does not depend on which are installed.
check '.*\.py' mypy --strict --no-site-packages --ignore-missing-imports --cache-dir build/mypy
check '.*\.sh|\.ci/run' shellcheck --external-sources

# The release build has one translation unit for each target, so the heavy headers are parsed once for each folder.
echo "== clang-tidy"
run-clang-tidy-16 -quiet -p build -extra-arg=-Wno-error -extra-arg=-Wno-unknown-warning-option \
  -extra-arg=-Qunused-arguments '/Unity/' '^(?!.*/build/).*\.(c|cpp)$' >build/clang-tidy.log 2>&1 || {
  grep -v -E '^clang-tidy|warnings? generated' build/clang-tidy.log
  status=1
}

exit $status
