#!/usr/bin/env bash
# Runs clang-format, ruff, mypy, the check of the layers and clang-tidy, and changes no source.
# usage: tools/lint.sh [BUILD [PATTERN]]
#   BUILD    a folder configured with the tests on (default: build)
#   PATTERN  a regular expression for the sources, or their groups, that clang-tidy reads (default: all)
set -euo pipefail
source "$(dirname "$0")/setup.sh"

build=${1:-build}
if [[ ! -f $build/compile_commands.json ]]; then
  echo "$build is not configured: run cmake --preset release first" >&2
  exit 2
fi
install_packages clang-tidy "${python_packages[@]}"
venv=$build/venv
python_environment "$venv"

# with_sources REGEX COMMAND...: runs the command on the project's files whose paths match.
with_sources() {
  find . \( -path './build*' -o -path './.*' \) -prune -o -regextype posix-extended -regex "$1" \
    -print0 | xargs -0 -r "${@:2}"
}

# tidy FOLDER PATTERN: runs clang-tidy. GCC's options and warnings are GCC's to judge.
tidy() {
  # Its checks are chosen for the distributions' versions, which cannot read conda's newer headers.
  if uses_conda; then
    echo "clang-tidy is left out under conda's compiler." >&2
    return
  fi
  run-clang-tidy -p "$1" -j "$(nproc)" -quiet -extra-arg=-w "(?=.*($2)).*\.c(pp|xx)$" \
    >"$1/clang-tidy.log" 2>&1 && return
  grep -v -e '^[^ ]*clang-tidy[^ ]* ' -e 'warnings* generated' "$1/clang-tidy.log"
  return 1
}

status=0
with_sources '.*\.(cpp|hpp|cu|cuh)' "$venv/bin/clang-format" --dry-run --Werror || status=1
"$venv/bin/ruff" format --check --no-cache . || status=1
"$venv/bin/ruff" check --no-cache . || status=1
"$venv/bin/mypy" --cache-dir "$build/mypy-cache" . || status=1
"$venv/bin/python" tools/check_layers.py || status=1
tidy "$build" "${2:-}" || status=1
# tools/test_python.sh builds the extension as a project of its own.
if [[ -f $build/wheel/compile_commands.json ]]; then
  tidy "$build/wheel" "(?=.*/python/bindings/).*(${2:-})" || status=1
fi
exit "$status"
