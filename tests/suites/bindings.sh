#!/usr/bin/env bash
# Lints and tests the Python, Node and Swift packages. Arguments go to pytest.
source tests/common/shell.sh
PATH="$CALC_TOOLS/python/bin:$PWD/calc-node/node_modules/.bin:$PATH"
built=${CARGO_TARGET_DIR:-target}/debug
is_macos && suffix=dylib || suffix=so

# The selection that `cargo test --workspace` used, so that nothing is compiled twice.
cargo build --locked --workspace --lib --bins --examples
mkdir -p calc-node/dist
install "$built/libcalc_py.$suffix" calc-py/python/calc/_native.abi3.so
install "$built/libcalc_node.$suffix" calc-node/dist/calc.node

step "ruff" ruff check --quiet
step "ruff format" ruff format --check --quiet
step "mypy --strict" mypy
step "oxlint" oxlint --deny-warnings
step "tsc --strict" tsc -p calc-node
step "tsc --strict, on what uses the package" tsc -p tests/bindings
step "Node tests" node --test calc-node/compiled/tests/bindings/node/store.test.mjs

if command -v swift >/dev/null || [ -e "$CALC_TOOLS/swift.ready" ]; then
  step "Swift tests" tests/bindings/with-swift swift test --package-path tests/bindings/swift
  step "Swift example" tests/bindings/with-swift swift build --package-path examples/swift-status
fi
# Without Swift, its scenarios say that they were skipped, and with --full they fail.
step "Python tests, scenarios and examples" pytest -q -rs --ignore tests/bindings/test_installs.py "$@"
