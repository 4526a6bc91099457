#!/usr/bin/env bash
# Installs missing packages, builds the program and analyses the sample in tools/sample.
# Arguments go to `hullscope analyze`.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}"
cmake --preset release -DHULLSCOPE_TESTS=OFF -DHULLSCOPE_BENCHMARKS=OFF \
  -DHULLSCOPE_LOCAL_GPUS=ON >&2
cmake --build --preset release >&2

command=(build/bin/hullscope analyze tools/sample/train.npy tools/sample/test.npy "$@")
printf '\n$ %s\n' "${command[*]}" >&2
exec "${command[@]}"
