#!/bin/sh
# Gets the benchmarks' peers. Their current releases are on conda-forge, and go into the given folder.
# Without micromamba, Debian's older ones are used, which flatter Systole on recent CPUs.
set -eu

peers='libhwy eigen onednn openblas libopenblas=*=*openmp* taskflow tbb-devel'
if ! command -v micromamba >/dev/null; then
    echo "micromamba is not installed, so the peers are Debian's."
    exec "$(dirname "$0")/need.sh" libeigen3-dev libdnnl-dev libopenblas-openmp-dev libtbb-dev libhwy-dev
elif [ ! -d "$1/conda-meta" ]; then
    echo "From conda-forge, into $1: $peers"
    set -f
    # shellcheck disable=SC2086
    [ "${INSTALL:-yes}" = no ] || micromamba create -y -q -p "$(realpath -m "$1")" -c conda-forge $peers
fi
