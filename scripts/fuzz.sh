#!/usr/bin/env bash
# Fuzzes the readers of files for some seconds, from seeds that it makes. It needs a build by Clang, in
# which it builds the fuzzer. Inputs that it keeps, and any that fail, go to that build's folder fuzz.
set -euo pipefail

build=$(realpath "$1")
cmake --build "$build" --target fuzz_readers -j "$(nproc)" >/dev/null
mkdir -p "$build/fuzz/inputs"
cd "$build/fuzz"

printf '3\n-1.5e3\n# a note\nnan\n' >3.txt
printf '[general]\nrun_name = a\n[architecture_presets]\nArrayHeight: 8\nArrayWidth: 4\nDataflow: ws\n' >2.cfg
printf 'Layer, H, W, R, S, Channels, Filters, Stride,\nfirst, 9, 9, 3, 3, 2, 4, 1,\n' >1.csv
../systole sort 3.txt -o 0.npy >/dev/null
rm -f 4.vtkhdf
../heat3d --nx 4 --ny 4 --nz 4 --nbiter 1 --freq_diag 0 --device cpu --checkpoint 4.vtkhdf >/dev/null
for seed in [0-4].*; do
    cat <(printf %s "${seed%.*}") "$seed" >"inputs/$seed"
done
../tests/fuzz_readers -seed="${SEED:-1}" -max_total_time="$2" -timeout=10 -verbosity=0 -print_final_stats=1 inputs
