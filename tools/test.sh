#!/usr/bin/env bash
# Installs missing packages, builds everything, runs the C++ and Python tests and lints.
# Arguments go to CMake's configure step.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}" "${test_packages[@]}" "${python_packages[@]}"
cmake --preset release "$@"
python_environment build/venv &
downloads=$!
cmake --build --preset release
ctest --preset release --parallel "$(nproc)"
wait "$downloads"
tools/test_python.sh
tools/lint.sh
echo "Everything passed, in $SECONDS s."
