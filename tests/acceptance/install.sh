#!/bin/bash
# Usage: install.sh [BUILD_FOLDER]
# Checks that Tutti works outside its checkout, for an ordinary user: from a moved installation and from the unpacked
# Debian package. It builds a fresh clone of HEAD and deletes that first, unless it is given a finished build.
# If OSU_ALLREDUCE names MVAPICH's osu_allreduce, that runs too.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

as_user=(env "HOME=$work/home")
((EUID != 0)) || as_user=(setpriv --reuid nobody --regid nogroup --clear-groups "${as_user[@]}")
install -d -m 777 "$work/home"

if (($# > 0)); then
  cmake --install "$1" --prefix "$work/prefix" >/dev/null
  cpack --config "$1/CPackConfig.cmake" -B "$work"
else
  git clone --quiet "file://$checkout" "$work/clone"
  make -C "$work/clone" demo install deb PREFIX="$work/prefix"
  mv "$work"/clone/build/tutti_*.deb "$work"
  rm -rf "$work/clone"
fi
mv "$work/prefix" "$work/moved"
dpkg-deb -x "$work"/tutti_*.deb "$work/unpacked"
dpkg-deb --field "$work"/tutti_*.deb Depends
apt-get install --simulate --quiet "$work"/tutti_*.deb >/dev/null

check_installation() {
  local prefix=$1 name
  name=$(basename "$prefix")
  echo "== $prefix"
  "${as_user[@]}" mpicc.mpich -O2 -o solver "$prefix"/share/tutti/examples/conjugate_gradient.c -lm
  "${as_user[@]}" ln -sf "$prefix/bin/tutti" tutti
  "${as_user[@]}" ./tutti run -np 64 --ppn 16 --selector mvapich2 --report "$name.json" ./solver
  grep -q '"allreduce"' "$name.json"
  if [[ -n ${OSU_ALLREDUCE:-} ]]; then
    "${as_user[@]}" ./tutti run -np 256 --ppn 16 --selector mvapich2 --compute off \
      "$OSU_ALLREDUCE" -c -m 4:65536 -i 10 -x 2 | tee "$name.osu"
    [[ $(grep -c Pass "$name.osu") == 15 ]]
  fi
  "${as_user[@]}" cmake -S "$prefix/share/tutti/examples/library" -B "$name" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
  "${as_user[@]}" cmake --build "$name" >/dev/null
  "${as_user[@]}" "$name/new_algorithm"
}

cd "$work/home"
check_installation "$work/moved"
check_installation "$work/unpacked/usr"
echo "Both installations work."
