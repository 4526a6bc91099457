# shellcheck shell=bash disable=SC2034
# Sourced by the scripts beside it: moves to the project's root and defines what they share.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# debian_names GROUP, conda_names GROUP: the packages that environment.yml lists for that group.
debian_names() { sed -n "s/^  - .*# $1: *//p" environment.yml | xargs; }
conda_names() { sed -En "s/^  - ([^ ]+) +# $1:.*/\1/p" environment.yml | xargs; }

read -ra build_packages < <(debian_names build)
read -ra test_packages < <(debian_names test)
read -ra python_packages < <(debian_names python)

# Whether the compiler is conda's, which cannot use the system's packages.
uses_conda() { [[ ${CXX:-} == *-conda-linux-* ]]; }

# install_packages NAME...: installs those that are missing, with apt. Elsewhere it does nothing,
# and CMake then says how to get what it cannot find.
install_packages() {
  if uses_conda || ! command -v apt-get >/dev/null; then return; fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      echo "Without root, run: conda env create -f environment.yml && conda activate hullscope" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # One unreachable source fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# python_environment FOLDER [REQUIREMENTS]: makes a virtual environment, by default with the tests'
# packages, unless it is up to date. uv unpacks PyTorch's gigabytes several times faster than pip.
python_environment() {
  local requirements=${2:-tools/requirements.txt}
  if cmp -s "$requirements" "$1/requirements.txt"; then return; fi
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check uv
  "$1/bin/uv" pip install --quiet --python "$1/bin/python" -r "$requirements"
  cp "$requirements" "$1/requirements.txt"
}
