#!/bin/bash
set -euo pipefail

# In place of conda's flags, which record the prefix and harden code that runs before libc has started.
export CFLAGS="-isystem $PREFIX/include" CXXFLAGS="-isystem $PREFIX/include"
export LDFLAGS="-L$PREFIX/lib -Wl,-rpath-link,$PREFIX/lib,--as-needed,--disable-new-dtags,--allow-shlib-undefined"

# Open MPI's header, apart from the others of the build environment.
mkdir -p third-party/openmpi
cp "$BUILD_PREFIX"/include/mpi{,_portable_platform}.h third-party/openmpi
printf 'Name: Open MPI\nDescription: Its header\nVersion: 4.1\nCflags: -I%s\n' "$PWD/third-party/openmpi" >third-party/ompi-c.pc
export PKG_CONFIG_PATH="$PWD/third-party:$PREFIX/lib/pkgconfig"

read -ra extra <<<"${EXTRA_CMAKE_ARGS:-}"
cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON -DCMAKE_PREFIX_PATH="$PREFIX" \
  -DTUTTI_PORTABLE=ON -DTUTTI_TESTS=OFF -DPROTOZERO_INCLUDE_DIR="$PWD/third-party" "${extra[@]}"
cmake --build build --parallel "$CPU_COUNT" -- -k 0
cmake --install build --prefix "$PREFIX" --strip
