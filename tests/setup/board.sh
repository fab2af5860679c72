#!/usr/bin/env bash
# Installs the browser that the web board is tested in, and what drives it.
source tests/common/shell.sh

(cd tests/board && npm ci --silent --no-audit --no-fund)
is_full || exit 0
command -v chromium-headless-shell >/dev/null || command -v chromium >/dev/null ||
  install_packages chromium-headless-shell chromium-sandbox -- chromium
