#!/usr/bin/env bash
# Builds and runs the C++ tests under sanitizers, which is too slow for CI.
# usage: tools/sanitize.sh [asan-ubsan | tsan]...     (by default both)
# GTEST_FILTER narrows the tests, and CMAKE_BUILD_PARALLEL_LEVEL limits the build's jobs.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}" "${test_packages[@]}"
(($# > 0)) || set -- asan-ubsan tsan
for preset in "$@"; do
  cmake --preset "$preset"
  if [[ $preset != tsan ]]; then
    cmake --build --preset "$preset"
    ctest --preset "$preset"
    continue
  fi
  # Only these start threads; tools/test.sh runs the kernels' teams under ThreadSanitizer.
  cmake --build --preset tsan --target hullscope_api_tests hullscope_internal_tests
  run=(sh tests/internal/teams/run_with_fixed_addresses.sh)
  # Some tests start threads in a forked child.
  export TSAN_OPTIONS=halt_on_error=1:die_after_fork=0
  "${run[@]}" build-tsan/bin/hullscope_api_tests --gtest_brief=1
  "${run[@]}" build-tsan/bin/hullscope_internal_tests --gtest_brief=1 --gtest_filter='ThreadPool.*'
done
