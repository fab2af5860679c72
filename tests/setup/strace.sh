#!/usr/bin/env bash
# Installs strace, which makes system calls fail in the tests of faults.
source tests/common/shell.sh

is_full || exit 0
[ "$(uname)" != Linux ] || command -v strace >/dev/null || apt_install strace
