#!/usr/bin/env bash
# Checks the GitHub Actions workflow, without running it.
source tests/common/shell.sh
PATH="$CALC_TOOLS/actionlint/bin:$PATH"

command -v actionlint >/dev/null || skip "actionlint is missing"
actionlint .github/workflows/*.yml
