#!/usr/bin/env bash
# Installs missing packages, builds everything, runs the tests and lints.
# Arguments go to CMake's configure step.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}" "${test_packages[@]}"
cmake --preset release "$@"
cmake --build --preset release
ctest --preset release --parallel "$(nproc)"
tools/lint.sh
echo "Everything passed, in $SECONDS s."
