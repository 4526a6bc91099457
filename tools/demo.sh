#!/usr/bin/env bash
# Installs missing packages, builds the program and analyses the sample in tools/sample.
# Arguments go to `hullscope analyze`.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}"
cmake --preset release -DHULLSCOPE_TESTS=OFF -DHULLSCOPE_BENCHMARKS=OFF \
  -DHULLSCOPE_LOCAL_GPUS=ON >&2
# With more jobs than cores, the longest one would end long after the others.
cmake --build --preset release --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2

command=(build/bin/hullscope analyze tools/sample/train.npy tools/sample/test.npy "$@")
printf '\n$ %s\n' "${command[*]}" >&2
exec "${command[@]}"
