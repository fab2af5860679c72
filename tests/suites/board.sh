#!/usr/bin/env bash
# Type-checks the web board, and tests it in headless Chromium. Arguments go to `node --test`.
# The bindings' suite lints its scripts with all the others, and builds the binary.
source tests/common/shell.sh
PATH="$PWD/calc-node/node_modules/.bin:$PATH"

step "tsc --strict, on the page" tsc -p tests/board/tsconfig.page.json
step "tsc --strict, on its tests" tsc -p tests/board
command -v chromium-headless-shell >/dev/null || command -v chromium >/dev/null || skip "the web board's tests need Chromium"
step "Browser tests" node --test --test-reporter=spec "$@" tests/board/*.test.mjs
