# Everything that hullscope's build and tests need, from conda-forge and without root:
#
#   conda env create -f environment.yml && conda activate hullscope && tools/test.sh
#
# This is the project's only list of system packages. Each line's comment says what needs the
# package, and then what Debian and Ubuntu call it. The scripts in tools/ and CMake read those too.
name: hullscope
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64           # build: g++
  # Programs built for this version of the C library also run on RHEL 8 and its kin.
  - sysroot_linux-64=2.28  # build:
  - cmake                  # build: cmake
  - ninja                  # build: ninja-build
  - pkg-config             # build: pkg-config
  - cli11                  # build: libcli11-dev
  - eigen                  # build: libeigen3-dev
  - fast_float             # build: libfast-float-dev
  - fmt                    # build: libfmt-dev
  - libhwy                 # build: libhwy-dev
  - nlohmann_json          # build: nlohmann-json3-dev
  - qhull                  # build: libqhull-dev
  - zlib                   # build: zlib1g-dev

  - python=3.12            # python: python3 python3-dev python3-venv
  - pip                    # python:

  # Without these the build is for the CPU alone. Outside conda, NVIDIA's toolkit has them all.
  - cuda-nvcc              # cuda:
  - cuda-nvtx-dev          # cuda:
  - libcublas-dev          # cuda:
  - libcusolver-dev        # cuda:

  # The Python packages that the tests use are pinned in tools/requirements.txt.
  - benchmark              # test: libbenchmark-dev
  - glpk                   # test: libglpk-dev
  - gmock                  # test: libgmock-dev
  - gtest                  # test: libgtest-dev

  # For the documentation's site, which tools/docs.sh builds.
  - doxygen                # docs: doxygen
