#!/usr/bin/env bash
# Installs a build, moves it, and uses it from outside the checkout as its manual says. It also unpacks
# the Debian package and runs that.
set -euo pipefail

build=$(realpath "$1")
consumer=$PWD/tests/consumer
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix "$work/first" >/dev/null
mv first moved
export PKG_CONFIG_PATH=$work/moved/lib/pkgconfig LD_LIBRARY_PATH=$work/moved/lib SYSTOLE_DEVICE=cpu
manual=$work/moved/share/doc/Systole
flags="-Wall -Werror $(pkg-config --cflags --libs systole) -lm"
cp "$manual"/examples/*.c .
awk '/^```$/ { in_code = 0 } in_code; /^```c$/ { in_code = 1 }' "$manual/docs/tutorial.md" >tutorial.c

printf '%s\n' *.c | xargs -P "$(nproc)" -I{} sh -c "cc {} -o {}.by_c $flags && c++ -std=c++20 -x c++ {} -o {}.by_cpp $flags"
clang++ -std=c++20 -x c++ -fsyntax-only $(pkg-config --cflags systole) -Wall -Wno-missing-braces -Werror ./*.c
for name in first_graph first_kernel cholesky heat_kernel kmeans median_filter recursion wavefront tutorial; do
    "./$name.c.by_c" >c.txt
    "./$name.c.by_cpp" >cpp.txt
    cmp c.txt cpp.txt
done
grep -qF "$(cat c.txt)" "$manual/docs/tutorial.md"
mpicc "$manual/examples/mpi/wave.c" -o wave $(pkg-config --cflags --libs systole-mpi) -lm
cc first_graph.c -o static $(pkg-config --cflags systole) -Wl,-Bstatic -lsystole -Lmoved/lib -Wl,-Bdynamic -lm
readelf -d first_graph.c.by_c | grep -qE 'libsystole\.so\.[0-9]+\.[0-9]+'
unset LD_LIBRARY_PATH

cp "$consumer/CMakeLists.txt" .
cmake -S . -B found --log-level=NOTICE -DCMAKE_PREFIX_PATH="$work/moved" >/dev/null
cmake --build found >/dev/null
for program in ./static found/with_systole found/with_static; do
    test "$($program | xargs)" = "19 22 43 50"
done

cpack --config "$build/CPackConfig.cmake" -B package >/dev/null
dpkg-deb -f package/systole_*.deb Depends | grep -q libhdf5
dpkg-deb -x package/systole_*.deb unpacked
unpacked/usr/bin/systole matmul --size 50 --json | grep -q '"verified": true'
grep -q '^.SS heat3d' unpacked/usr/share/man/man1/systole.1
echo "The install and the package work."
