#!/usr/bin/env bash
# Installs actionlint, which checks the GitHub Actions workflow.
source tests/common/shell.sh
version=1.7.12 folder=$CALC_TOOLS/actionlint

is_full && [ ! -x "$folder/bin/actionlint" ] || exit 0
if is_macos; then
  brew install --quiet actionlint
elif command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$folder" -c conda-forge "actionlint=$version"
else
  mkdir -p "$folder/bin"
  curl -fsSL "https://raw.githubusercontent.com/rhysd/actionlint/v$version/scripts/download-actionlint.bash" |
    bash -s -- "$version" "$folder/bin"
fi
