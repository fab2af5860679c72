#!/usr/bin/env bash
# Installs tmux, for the tests of panes.
source tests/common/shell.sh

is_full || exit 0
command -v tmux >/dev/null || apt_install tmux
