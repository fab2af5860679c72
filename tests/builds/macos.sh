#!/usr/bin/env bash
# Checks on Linux what can be checked for macOS. It links nothing and runs nothing for that system.
source tests/common/shell.sh
! is_macos || exit 0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

stand_in() {
  printf '#!/bin/sh\n%s\n' "$2" >"$scratch/bin/$1"
  chmod +x "$scratch/bin/$1"
}

# Runs the setup scripts on a machine that calls itself a Mac, and has none of their tools.
set_up_a_mac() {
  local name
  mkdir -p "$scratch/bin" "$scratch/tools/python/bin"
  for name in bash cat ln mkdir; do ln -s "$(command -v $name)" "$scratch/bin"; done
  stand_in uname 'echo Darwin'
  stand_in brew "echo \"\$*\" >>'$scratch/brewed'"
  for name in env node npm python3 ../tools/python/bin/pip; do stand_in $name true; done
  for script in tests/setup/*.sh; do
    CALC_FULL=1 CALC_TOOLS=$scratch/tools PATH=$scratch/bin bash "$script"
  done
  for package in actionlint tmux postgresql prometheus chromium; do grep -q "^install .*$package" "$scratch/brewed"; done
}

check_types() {
  # Build scripts compile C, which needs Apple's SDK. A type check needs only that their outputs exist.
  stand_in no-cc 'while [ $# -gt 0 ]; do [ "$1" != -o ] || : >"$2"; shift; done'
  stand_in no-ar 'for word; do case $word in *.a) : >"$word" ;; esac; done'
  # Their paths must not change between runs, or the build scripts run again.
  mkdir -p "$built"
  cp "$scratch"/bin/no-{cc,ar} "$built"
  CC_aarch64_apple_darwin=$built/no-cc AR_aarch64_apple_darwin=$built/no-ar SDKROOT=$built \
    CARGO_INCREMENTAL=0 cargo check --locked --workspace --all-targets --target $target --target-dir "$built"
  grep -q dynamic_lookup "$built/$target"/debug/build/calc-py-*/output /dev/null
}

step "the setup scripts, with a stand-in for Homebrew" set_up_a_mac

target=aarch64-apple-darwin built=$(realpath -m "${CARGO_TARGET_DIR:-target}")/macos
has_target() { [ -d "$(rustc --print sysroot)/lib/rustlib/$target" ]; }
has_target || PATH=$CALC_TOOLS/rust-for-macos/bin:$PATH
has_target || skip "the type check for macOS needs Rust's standard library for $target"
step "cargo check, for macOS" check_types
