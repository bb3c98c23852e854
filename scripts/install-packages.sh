#!/bin/bash
# Usage: install-packages.sh PACKAGE...
# Installs those of the Debian packages that are missing.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get. Tutti needs its equivalents of these Debian packages: $*" >&2
  exit 0
fi

missing=()
for package in "$@"; do
  status=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$status" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

echo "Installing missing Debian packages: ${missing[*]}"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
((EUID == 0)) || apt=(sudo "${apt[@]}")
# One unreachable source fails the update, but need not stop the installation.
"${apt[@]}" update || true
if ! "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null; then
  echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
  exit 1
fi
