#!/usr/bin/env bash
# Installs tmux, for the tests of panes.
source tests/common/shell.sh

is_full || exit 0
# The stand-in for an agent needs a later bash than macOS has.
command -v tmux >/dev/null && ((BASH_VERSINFO[0] >= 4)) || install_packages tmux -- tmux bash
