#!/usr/bin/env bash
# Builds manylinux_2_28 wheels in dist/, and tries each in a new environment. It needs micromamba,
# mamba or conda, and no root. One wheel is for Python 3.11, and one for all later versions.
# Arguments go to CMake's configure step, as in -DHULLSCOPE_CUDA=OFF.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

conda=$(command -v micromamba || command -v mamba || command -v conda) ||
  { echo "This needs micromamba, mamba or conda on the path." >&2; exit 2; }
build=$PWD/build-wheel
toolchain=$build/toolchain
prefix=$build/prefix

# environment FOLDER PACKAGE...: makes a conda environment, unless it has those packages already.
environment() {
  if [[ -f $1/requested && $(<"$1/requested") == "${*:2}" ]]; then return; fi
  rm -rf "$1"
  "$conda" create --yes --quiet --prefix "$1" --override-channels -c conda-forge "${@:2}"
  echo "${*:2}" >"$1/requested"
}

# Code from CUDA 12 runs with the drivers of CUDA 12 and 13, and with the cuBLAS of either.
read -ra packages <<<"$(conda_names build) $(conda_names cuda) cuda-version=12.9"
environment "$toolchain" "${packages[@]}" python=3.12 pip auditwheel patchelf
environment "$build/python3.11" python=3.11 pip
# conda's compiler would write the environment's path into every program that it links.
sed -i 's/%{!static:-rpath [^}]*}//' "$toolchain"/lib/gcc/*/*/specs

# The C++ library of a manylinux_2_28 system is too old for C++20, so each binary has a private
# copy of the parts that it uses. fmt's shared library would load the system's beside those.
unset CMAKE_ARGS CPATH CPPFLAGS LD_LIBRARY_PATH LIBRARY_PATH NVCC_PREPEND_FLAGS PYTHONPATH
CXX=$(echo "$toolchain"/bin/*-conda-linux-gnu-g++)
export CXX CUDAHOSTCXX=$CXX CUDACXX=$toolchain/bin/nvcc PATH=$toolchain/bin:$PATH
export CONDA_PREFIX=$toolchain CMAKE_PREFIX_PATH=$toolchain PKG_CONFIG_PATH=
CMAKE_LIBRARY_PATH=$(dirname "$("$CXX" -print-file-name=librt.so)")
export CMAKE_LIBRARY_PATH CXXFLAGS=-DFMT_HEADER_ONLY
export LDFLAGS="-static-libstdc++ -pthread -Wl,--exclude-libs,ALL,--as-needed"
LDFLAGS+=" -Wl,-rpath-link,$toolchain/lib"

cmake -S . -B "$build/library" -G Ninja -DCMAKE_INSTALL_LIBDIR=lib \
  -DHULLSCOPE_TESTS=OFF -DHULLSCOPE_BENCHMARKS=OFF "$@"
cmake --build "$build/library"
rm -rf "$prefix"
cmake --install "$build/library" --prefix "$prefix" --strip

# python/bundle.cmake takes the shared libraries from the prefix.
cp -P "$toolchain"/lib/libqhull_r.so.* "$prefix/lib"
module=$prefix/lib/libhullscope_cuda.so
if [[ -f $module ]]; then
  # Its last resort for cuBLAS is the user's toolkit, and not the one that it was built with.
  run_path=$(patchelf --print-rpath "$module" | tr : '\n' | grep '^[$]ORIGIN' | paste -sd:)
  patchelf --set-rpath "$run_path:/usr/local/cuda/lib64" "$module"
fi

for python in "$toolchain/bin/python" "$build/python3.11/bin/python"; do
  rm -rf "$build/unchecked"
  "$python" -m pip wheel --no-deps --wheel-dir "$build/unchecked" . -Ccmake.source-dir=python \
    -Ccmake.define.hullscope_ROOT="$prefix" -Ccmake.define.CMAKE_INSTALL_LIBDIR=lib \
    -Ccmake.define.HULLSCOPE_FOR_DISTRIBUTION=ON
  auditwheel repair --only-plat --plat "manylinux_2_28_$(uname -m)" \
    --wheel-dir "$build/unchecked/repaired" "$build"/unchecked/*.whl

  # The trial runs outside the checkout, with none of the settings above.
  trial=$(mktemp -d)
  "$python" -m venv "$trial"
  "$trial/bin/pip" install --quiet "$build"/unchecked/repaired/*.whl
  cp tools/sample/{train,test}.npy "$trial"
  env -i -C "$trial" bin/hullscope analyze train.npy test.npy
  env -i -C "$trial" bin/python -c \
    'import hullscope; print(hullscope.analyze("train.npy", "test.npy"))'
  rm -r "$trial"
  install -D -m 644 -t dist "$build"/unchecked/repaired/*.whl
done
ls -sh dist/*.whl
