#!/usr/bin/env bash
# Runs clang-format, ruff, mypy and clang-tidy, and changes no source.
# usage: tools/lint.sh [BUILD [PATTERN]]
#   BUILD    a folder configured with the tests on (default: build)
#   PATTERN  a regular expression for the sources that clang-tidy reads (default: all)
set -euo pipefail
source "$(dirname "$0")/setup.sh"

build=${1:-build}
if [[ ! -f $build/compile_commands.json ]]; then
  echo "$build is not configured: run cmake --preset release first" >&2
  exit 2
fi
install_packages clang-tidy python3 python3-venv

venv=$build/lint-venv
if ! cmp -s tools/lint-requirements.txt "$venv/requirements.txt"; then
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r tools/lint-requirements.txt
  cp tools/lint-requirements.txt "$venv/requirements.txt"
fi

# with_sources REGEX COMMAND...: runs the command on the project's files whose paths match.
with_sources() {
  find . \( -path './build*' -o -path './.*' \) -prune -o -regextype posix-extended -regex "$1" \
    -print0 | xargs -0 -r "${@:2}"
}

status=0
with_sources '.*\.(cpp|hpp|cu|cuh)' "$venv/bin/clang-format" --dry-run --Werror || status=1
"$venv/bin/ruff" format --check --no-cache . || status=1
"$venv/bin/ruff" check --no-cache . || status=1
"$venv/bin/mypy" --cache-dir "$build/mypy-cache" . || status=1
# GCC's options and warnings are GCC's to judge.
if ! run-clang-tidy -p "$build" -j "$(nproc)" -quiet -extra-arg=-w "(?=.*(${2:-})).*\.cpp$" \
  >"$build/clang-tidy.log" 2>&1; then
  grep -v -e '^[^ ]*clang-tidy[^ ]* ' -e 'warnings* generated' "$build/clang-tidy.log"
  status=1
fi
exit "$status"
