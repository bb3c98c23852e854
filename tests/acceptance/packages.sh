#!/bin/bash
# Usage: packages.sh [CHANNEL]
# Checks the conda package and the relocatable archive. It builds the package, unless it is given a channel that has it.
# The archive runs the main job under the loader and libraries of glibc 2.28, as an ordinary user.
# Needs micromamba, and Debian's MPICH and Open MPI.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
channel=$(realpath "${1:-$work/conda}")
"$checkout/packaging/archive.py" "$work" ${1:+--channel "$channel"}
chmod 777 "$work"
cd "$work"

as_user=(env "HOME=$work")
((EUID != 0)) || as_user=(setpriv --reuid nobody --regid nogroup --clear-groups "${as_user[@]}")

# main_job TUTTI SOLVER
main_job() {
  rm -f report.json
  "${as_user[@]}" "$1" run -np 64 --ppn 16 --selector mvapich2 --report report.json "$2"
  grep -q '"allreduce"' report.json
}

echo "== The conda package, beside another release of MPICH than it was built with"
micromamba create -qy -p "$work/environment" -c "file://$channel" -c conda-forge tutti mpich=4.3 gcc_linux-64=12 \
  sysroot_linux-64=2.28 patchelf
sysroot=$(echo "$work"/environment/*-conda-linux-gnu/sysroot)
compile=("$work"/environment/bin/*-conda-linux-gnu-gcc -O2 -I environment/include -L environment/lib -pthread
  "-Wl,--allow-shlib-undefined")
"${compile[@]}" environment/share/tutti/examples/conjugate_gradient.c -o solver -lmpi -lm
"${compile[@]}" "$checkout/tests/acceptance/old_glibc.c" -o old_glibc -lmpi
main_job environment/bin/tutti ./solver

echo "== The archive"
tar -xf tutti-*.tar.gz
mv tutti-*/ moved
newest=$(find moved/bin moved/lib -type f ! -name '*.a' -exec objdump -T {} + | grep -o 'GLIBC_2\.[0-9]*' | sort -V | tail -1)
echo "The newest symbol that it needs is of $newest."
((${newest#GLIBC_2.} <= 28))
main_job moved/bin/tutti ./solver

echo "== The archive on real MPI"
for library in mpich openmpi; do
  "mpicxx.$library" -O2 -x c moved/share/tutti/examples/conjugate_gradient.c -Wl,--no-as-needed -o "solver.$library"
  main_job moved/bin/tutti "./solver.$library"
  rm report.json
  "${as_user[@]}" "mpiexec.$library" -n 2 moved/bin/tutti exec --selector tutti --report report.json "./solver.$library"
  grep -q '"allreduce"' report.json
done
if objdump -p moved/lib/tutti/*.so | grep 'NEEDED.*libstdc++'; then
  echo "A module would use the C++ library of the program that loads it, which may be too old." >&2
  exit 1
fi

echo "== The archive under glibc 2.28"
moved/bin/tutti plugin moved/share/tutti/examples/plugin/my_algorithms.cpp -o mine.so
moved/bin/tutti list --plugin ./mine.so >/dev/null
loader=$(echo "$sysroot"/lib64/ld-linux*.so.?)
for program in moved/bin/tutti solver old_glibc; do environment/bin/patchelf --set-interpreter "$loader" "$program"; done
environment/bin/patchelf --remove-rpath solver old_glibc
as_user+=("LD_LIBRARY_PATH=$sysroot/lib64:$sysroot/usr/lib64")
if "${as_user[@]}" LD_TRACE_LOADED_OBJECTS=1 moved/bin/tutti | grep '=> /' | grep -v "$work"; then
  echo "These come from this system." >&2
  exit 1
fi
main_job moved/bin/tutti ./solver
[[ $("${as_user[@]}" moved/bin/tutti run -q -np 4 --fold-memory 1MiB ./old_glibc | uniq) == "glibc 2.28 errors 0" ]]
echo "The package and the archive work."
