#!/usr/bin/env bash
# Has a user's project fetch the latest commit, cross-compiles that for aarch64 in the given folder, and
# runs the library's tests under qemu-user.
set -euo pipefail

sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo dpkg --add-architecture arm64
scripts/need.sh gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user libcmocka-dev:arm64 git

mkdir -p "$1/project"
cp tests/consumer/CMakeLists.txt examples/first_graph.c "$1/project"
cmake -S "$1/project" -B "$1" --log-level=NOTICE -DREPOSITORY="file://$PWD" -DCOMMIT="$(git rev-parse HEAD)" \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
    -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64 -DCMAKE_C_FLAGS=-O1 -DCMAKE_RULE_MESSAGES=OFF \
    -DSYSTOLE_TESTS=ON -DSYSTOLE_WERROR=ON -DSYSTOLE_CUDA=OFF -DSYSTOLE_OPENCL=OFF -DSYSTOLE_MPI=OFF
cmake --build "$1" -j "$(nproc)" >/dev/null
for library in systole static; do
    test "$(qemu-aarch64 "$1/with_$library" | xargs)" = "19 22 43 50"
done
scripts/test.sh "$1/_deps/systole-build" -j "$(nproc)" -R '/(cpu|baseline)$'
