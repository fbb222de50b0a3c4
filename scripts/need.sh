#!/bin/sh
# Installs those of the given Debian packages that are missing. With INSTALL=no, or where there is no
# apt, it lists them and lets the build go on, since they may be there under other names.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "Systole needs what Debian calls: $*"
    exit 0
fi

missing=
for package in "$@"; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q ' installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "${INSTALL:-yes}" = no ]; then
    echo "Not installing these missing packages:$missing"
    exit 0
fi
echo "Installing:$missing"
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
