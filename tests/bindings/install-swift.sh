#!/usr/bin/env bash
# Installs Debian 13's Swift into a folder of its own, since it needs a newer libc than Debian 12 has.
source tests/common/shell.sh
root=$CALC_TOOLS/swift
[ -e "$root.ready" ] && exit 0

apt_install debootstrap
. /etc/os-release
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $VERSION_CODENAME" | sort -u | head -1)
as_root rm -rf --one-file-system "$root"
# In a private mount namespace, so that nothing stays mounted if this is interrupted.
as_root unshare --mount debootstrap --variant=minbase trixie "$root" ${mirror:+"$mirror"}
as_root chroot "$root" sh -c 'apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y \
  -o Dpkg::Options::=--force-unsafe-io --no-install-recommends swiftlang libc6-dev libstdc++-14-dev git'
touch "$root.ready"
