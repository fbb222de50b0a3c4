#!/bin/sh
# Installs SCALE-Sim, the systolic benchmark's peer, from PyPI into a Python environment in the given
# folder. It fails with NumPy 2.4 and later.
set -eu

[ ! -e "$1/complete" ] && [ "${INSTALL:-yes}" != no ] || exit 0
"$(dirname "$0")/need.sh" python3-venv
echo "From PyPI, into $1: scalesim"
python3 -m venv "$1"
"$1/bin/pip" install -q scalesim==3.0.0 'numpy<2.4'
touch "$1/complete"
