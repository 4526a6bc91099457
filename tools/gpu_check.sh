#!/usr/bin/env bash
# The GPU check. It needs a GPU, its driver, cuBLAS and cuSOLVER, and no network.
#   tools/gpu_check.sh bundle FOLDER [INPUTS]   after a build: gathers what the check needs
#   FOLDER/gpu_check.sh run [LOGS [STEPS]]      on the GPU machine
#   FOLDER/gpu_check.sh quick [LOGS [STEPS]]    the fastest kernel path and no timings, within 2 minutes
# INPUTS holds make_inputs.py and the data from which it writes the reference inputs.
# STEPS is a regular expression for the steps to run.
# HULLSCOPE_STEP_SECONDS replaces each step's time limit. HULLSCOPE_WORK names a folder in which the
# inputs and the Python package are kept for the next run.
# Exit status: 0 every step passed, 1 one failed, 3 none failed but one could not run.
set -uo pipefail

bundle() {
  set -e
  local root build=${HULLSCOPE_BUILD:-} to=$1 inputs=${2:-} file most_megabytes=55
  root=$(cd "$(dirname "$0")/.." && pwd)
  build=${build:-$root/build}
  [[ -f $build/lib/libhullscope_cuda.so ]] || { echo "$build has no CUDA back end" >&2; exit 2; }
  mkdir -p "$to"/{bench/suite,source}
  cmake --install "$build" --prefix "$to" --strip >/dev/null
  for file in hullscope-sweep hullscope_{api,cli,gpu,internal}_tests; do
    strip -o "$to/bin/$file" "$build/bin/$file"
  done
  # The GPU machine has its own C and C++ runtimes and NVIDIA's libraries.
  ldd "$to"/bin/hullscope* | awk '$3 ~ /^\// { print $3 }' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|hullscope.*|cu(blas|da|solver|sparse).*|nv.*)\.so' |
    awk -v own="$(realpath "$to")" 'index($0, own) != 1' | xargs -r cp -L -t "$to/lib"
  cp "$root"/bench/*.py "$to/bench"
  cp "$root"/bench/suite/*.py "$to/bench/suite"
  (cd "$root" && tar -c --exclude=__pycache__ CMakeLists.txt LICENSE docs/reference/python.md \
    pyproject.toml python tests/python) | tar -x -C "$to/source"
  cp "$0" "$to/gpu_check.sh"
  git -C "$root" describe --always --dirty >"$to/commit"
  if [[ -n $inputs ]]; then
    (cd "$inputs" && tar -c make_inputs.py data/mnist data/mlp*.npz) >"$to/inputs.tar"
  fi
  du -sh --apparent-size --si "$to"
  (($(du -sb "$to" | cut -f1) <= most_megabytes * 1000000)) ||
    echo "That is over $most_megabytes MB: build for the machine's architecture alone." >&2
}

# Each step is a function. It runs in a shell of its own, so that a time limit ends all of it.

# side_by_side COMMAND ARGUMENT...: runs the command on each argument at once. It passes if all do.
side_by_side() {
  local argument job jobs=() result=0
  for argument in "${@:2}"; do
    "$1" "$argument" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || result=1; done
  return "$result"
}

# gtest COMMAND...: passes only if tests ran and none was skipped. The output is kept as it comes, so
# that a step that runs out of time still shows its failures and the test that it was in.
gtest() {
  local output result
  output=$(mktemp -p "$scratch" "$step_name.part.XXXX")
  "$@" >"$output" 2>&1
  result=$?
  ((result == 0)) && ! grep -q SKIPPED "$output" && grep -Eq 'PASSED +\] [1-9]' "$output"
}

# pytest ARGUMENT...: the same for Python's tests.
pytest() {
  local output
  output=$(mktemp -p "$scratch" "$step_name.part.XXXX")
  (cd source && python3 -m pytest -v -rs --tb=short "$@") >"$output" 2>&1 &&
    ! grep -q SKIPPED "$output"
}

# once NAME COMMAND...: the first step that needs something makes it in $work/NAME, and others wait.
once() {
  (
    flock 9
    [[ -d $work/$1 ]] && exit
    rm -rf "$work/$1.partial"
    "${@:2}" "$work/$1.partial" && mv "$work/$1.partial" "$work/$1"
  ) 9>"$work/$1.lock"
}

write_inputs() { tar -xf inputs.tar -C "$scratch" && python3 "$scratch/make_inputs.py" "$1"; }
make_inputs() { once inputs write_inputs; }

# The extension is built here, for this machine's Python. That is quicker without optimisation.
write_package() {
  local flags=()
  [[ $form == quick ]] && flags=(-Ccmake.build-type=Debug -Ccmake.define.CMAKE_CXX_FLAGS_DEBUG=-O0)
  python3 -m pip install --quiet --no-build-isolation --no-deps --no-index --target "$1" ./source \
    -Ccmake.source-dir=python -Ccmake.define.hullscope_ROOT="$PWD" "${flags[@]}"
}
make_package() { once "$package" write_package; }

python_file() { pytest -m 'not alone' "${1#source/}"; }
step_python() { make_package && side_by_side python_file source/tests/python/gpu/test_*.py; }

api_shard() {
  local paths=cuda0
  [[ $form == quick ]] && paths=cuda0_$gpu_path
  GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX=$1 gtest bin/hullscope_api_tests \
    --gtest_filter="*$paths*:cuda.*:Devices.*"
}
# shellcheck disable=SC2046
step_api() { side_by_side api_shard $(seq 0 $((shards - 1))); }
step_internal() { gtest bin/hullscope_internal_tests --gtest_filter='*cuda0*'; }
step_device() { gtest bin/hullscope_gpu_tests --gtest_filter='-Crowded*'; }
step_cli() { gtest bin/hullscope_cli_tests; }

sanitize() {
  gtest compute-sanitizer --tool "$1" --error-exitcode 1 bin/hullscope_gpu_tests \
    --gtest_filter='*EveryKernel*'
}
step_memcheck() { sanitize memcheck; }
step_racecheck() { sanitize racecheck; }

step_reference() {
  make_inputs && python3 bench/check_reference.py "$work/inputs" --program bin/hullscope --device cuda
}

step_crowded() { gtest bin/hullscope_gpu_tests --gtest_filter='Crowded*'; }
step_cache() { make_package && pytest -m alone tests/python/gpu/test_cuda_process.py; }
step_sweep() { bin/hullscope-sweep; }

# Every job on the GPU, and on the CPU for the paper's embeddings.
step_bench() {
  local inputs=()
  if [[ -f inputs.tar ]]; then
    make_inputs || return
    inputs=("$work/inputs")
  fi
  bin/hullscope-bench "${inputs[@]}" --benchmark_min_time=0.05 --benchmark_repetitions=2 \
    --benchmark_out="$logs/bench.json" \
    --benchmark_filter="cuda:0/$gpu_path/|/mlp.*/cpu/$cpu_path/"
}

step_peers() {
  make_inputs && make_package &&
    python3 bench/against_peers.py "$work/inputs" --device cuda --output "$logs/peers" \
      --jobs '^(flat|outside|large)/'
}

# step NAME SECONDS [MISSING]: runs a step, unless MISSING says what it lacks. Its outcome and its log
# are written as soon as it ends, so they outlast a check that is cut short.
step() {
  local name=$1 limit=${HULLSCOPE_STEP_SECONDS:-$2} start=$SECONDS outcome log=$scratch/$1.log part
  [[ $name =~ $wanted ]] || return 0
  if [[ -n ${3:-} ]]; then
    outcome="NOT RUN: $3"
  elif ((limit < 1)); then
    outcome="NOT RUN: no time is left"
  else
    step_name=$name timeout --kill-after=2 "$limit" bash "$self" step "$name" >"$log" 2>&1 </dev/null
    case $? in
    0) outcome=passed ;;
    124 | 137) outcome="FAILED: it ran past $limit s" ;;
    *) outcome=FAILED ;;
    esac
    for part in "$scratch/$name".part.*; do
      [[ -f $part ]] || continue
      grep -Ev '^\[ +(RUN|OK) +\]|^\[-+\]|^$| PASSED +\[ *[0-9]+%' "$part"
      tail -n 1 "$part" | grep '^\[ RUN'
    done >>"$log"
  fi
  (
    flock 9
    if [[ -f $log ]]; then
      printf '\n===== %s: %s\n' "$name" "$outcome" | cat - "$log" >>"$logs/steps.log"
      [[ $outcome == passed && $name != sweep ]] || tail -n 25 "$log"
    fi
    printf '%-12s %4d s  %s\n' "$name" $((SECONDS - start)) "$outcome" | tee -a "$logs/summary.log"
  ) 9>"$scratch/output.lock"
}

# first_lacking MODULE...: names the first that python3 lacks, if any.
first_lacking() {
  python3 -c 'import importlib.util as u, sys
print(next((f"python3 has no {m}" for m in sys.argv[1:] if not u.find_spec(m)), ""))' "$@" 2>/dev/null ||
    echo "there is no python3"
}

run() {
  export form=$1 logs scratch work package gpu_path cpu_path shards=$((($(nproc) + 1) / 2))
  logs=$(realpath -m "${2:-gpu_check_logs}") wanted=${3:-.} scratch=$(mktemp -d)
  work=$(realpath -m "${HULLSCOPE_WORK:-$scratch}")
  mkdir -p "$logs" "$work"
  rm -f "$logs"/{steps,summary}.log
  cd "$(dirname "$self")" || exit
  trap 'rm -rf "$scratch"' EXIT
  # A kept package serves only the library and the sources that it was made from.
  package=site-$form-$(find lib/libhullscope* source/python -type f -print0 | sort -z |
    xargs -0 cat | cksum | cut -d' ' -f1)
  export LD_LIBRARY_PATH=$PWD/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${CUDA_HOME:-/usr/local/cuda}/lib64
  # A toolkit may lack the libraries, which NVIDIA's wheels also have.
  LD_LIBRARY_PATH+=$(python3 -c 'import nvidia
for root in nvidia.__path__:
    print(*(f":{root}/{name}/lib" for name in ("cu13", "cublas", "cusolver")), sep="", end="")' 2>/dev/null)
  export HULLSCOPE_REQUIRE_GPU=1 PYTHONPATH=$work/$package${PYTHONPATH:+:$PYTHONPATH}
  export PYTHONDONTWRITEBYTECODE=1

  local no_sanitizer='' no_numpy no_inputs='' no_package no_frameworks
  command -v compute-sanitizer >/dev/null || no_sanitizer="compute-sanitizer is not on the PATH"
  no_numpy=$(first_lacking numpy)
  no_package=$(first_lacking numpy torch nanobind scikit_build_core)
  no_frameworks=${no_package:-$(first_lacking cupy jax pytest)}
  [[ -f inputs.tar ]] || no_inputs="the bundle has no reference inputs"
  # The compiler works while the first steps have the card. Its messages come again if it fails.
  if [[ -z $no_package && ($form == quick || python =~ $wanted || peers =~ $wanted) ]]; then
    timeout 100 bash "$self" step package >/dev/null 2>&1 &
  fi

  timeout 60 bin/hullscope devices | tee "$logs/steps.log"
  cpu_path=$(awk '/kernel paths/ { print $3; exit }' "$logs/steps.log" | tr -d ,)
  gpu_path=$(awk '/^cuda/ { gpu = 1 } gpu && /kernel paths/ { print $3; exit }' "$logs/steps.log" | tr -d ,)

  # The steps that have run least often go first. Timings, and tests that fill the card, run alone.
  local limit=$((75 - SECONDS))
  if [[ $form == run ]]; then
    limit=150
    step bench 120 "$no_numpy"
    step peers 150 "${no_package:-$no_inputs}"
  fi
  step python "$limit" "$no_frameworks" &
  step api "$limit" &
  step internal "$limit" &
  step device "$limit" &
  step reference "$limit" "${no_numpy:-$no_inputs}" &
  if [[ $form == run ]]; then
    step cli "$limit" &
    step memcheck "$limit" "$no_sanitizer" &
    step racecheck "$limit" "$no_sanitizer" &
  fi
  wait
  if [[ $form == run ]]; then
    step cache 45 "$no_frameworks"
    step crowded 30
    step sweep 60
  else
    step cache $((105 - SECONDS)) "$no_frameworks"
    step crowded $((115 - SECONDS))
  fi

  echo "commit $(<commit), $SECONDS s, logs in $logs" >>"$logs/summary.log"
  printf '\n%s\n' "$(<"$logs/summary.log")"
  if grep -q FAILED "$logs/summary.log"; then exit 1; fi
  if grep -q 'NOT RUN' "$logs/summary.log" || ! grep -q passed "$logs/summary.log"; then exit 3; fi
}

step_package() { make_package; }

self=$(realpath "$0")
case ${1:-} in
bundle) bundle "${2:?a folder for the bundle}" "${3:-}" ;;
run | quick) run "$@" ;;
step) "step_$2" ;;
*)
  sed -n '2,10s/^# \?//p' "$0" >&2
  exit 2
  ;;
esac
