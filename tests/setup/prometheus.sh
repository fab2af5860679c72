#!/usr/bin/env bash
# Unpacks Debian's Prometheus. Installing the package would also start it as a service.
source tests/common/shell.sh

folder="$CALC_TOOLS/prometheus"
is_full || exit 0
[ ! -x "$folder/usr/bin/prometheus" ] || exit 0
if is_macos; then
  brew install --quiet prometheus
  mkdir -p "$folder/usr"
  exec ln -sfn "$(brew --prefix prometheus)/bin" "$folder/usr/bin"
fi
mkdir -p "$folder"
cd "$folder"
as_root apt-get update -qq
packages=(prometheus)
# From Debian 13 on, promtool is a package of its own.
if apt-cache show promtool 2>/dev/null | grep -q '^Package:'; then packages+=(promtool); fi
apt-get download -qq "${packages[@]}"
for package in *.deb; do
  dpkg-deb --extract "$package" .
  rm "$package"
done
