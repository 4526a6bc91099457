#!/usr/bin/env bash
# Builds the documentation's site in build/docs/html, and fails on any warning or dead link.
# It compiles nothing. Arguments go to sphinx-build.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

read -ra docs_packages < <(debian_names docs)
install_packages "${docs_packages[@]}" "${python_packages[@]}"
python_environment build/docs/venv docs/site/requirements.txt

doxygen docs/site/Doxyfile
rm -rf build/docs/html
build/docs/venv/bin/sphinx-build --quiet --fail-on-warning --fresh-env --jobs auto \
  --conf-dir docs/site --doctree-dir build/docs/doctrees "$@" . build/docs/html
cp build/docs/html/README.html build/docs/html/index.html
echo "The site is build/docs/html/index.html."
