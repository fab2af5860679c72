#!/usr/bin/env bash
# Builds the packages, and tries each way of installing. Arguments go to pytest.
source tests/common/shell.sh

"$CALC_TOOLS/python/bin/pytest" -q -rs --durations=4 tests/bindings/test_installs.py "$@"
