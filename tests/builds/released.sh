#!/usr/bin/env bash
# Builds the first release from the repository's history, to be tested beside this version.
source tests/common/shell.sh
release=1ad2991
binary=$CALC_TOOLS/calc-$release

is_full && [ ! -x "$binary" ] || exit 0
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git archive "$release" | tar -xm -C "$source"

# The shared folder saves compiling the dependencies twice. A setting of their own keeps the
# release's crates apart from today's, which have the same names and versions.
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
apart=()
for crate in calc-core calc-runtime calc-collab; do
  apart+=(--config "profile.dev.package.$crate.codegen-units=15")
done
(cd "$source" && CARGO_INCREMENTAL=0 cargo build --quiet --locked --workspace --bin calc --target-dir "$target" "${apart[@]}")
install -D "$target/debug/calc" "$binary"
