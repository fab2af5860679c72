#!/usr/bin/env bash
# Installs what checks the code for macOS on Linux: Rust's standard library for it, and lsof.
source tests/common/shell.sh

is_full && ! is_macos || exit 0
command -v lsof >/dev/null || apt_install lsof
target=aarch64-apple-darwin folder=$CALC_TOOLS/rust-for-macos
[ ! -d "$(rustc --print sysroot)/lib/rustlib/$target" ] && [ ! -d "$folder/lib/rustlib/$target" ] || exit 0
if command -v micromamba >/dev/null; then
  # conda-forge's library needs the compiler of its own version, but not that package's C compiler.
  micromamba create -q -y -p "$folder" -c conda-forge --no-deps \
    {rust,"rust-std-$(rustc --print host-tuple)","rust-std-$target"}=1.96.0
else
  rustup target add "$target"
fi
