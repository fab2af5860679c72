#!/usr/bin/env bash
# Installs the real agent CLIs, at the versions that the end-to-end tests were written against.
source tests/common/shell.sh

packages=(
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
  @github/copilot@1.0.102 opencode-ai@1.19.5
)
folder="$CALC_TOOLS/agent-clis"

is_full || exit 0
[ "$(cat "$folder/installed" 2>/dev/null)" != "${packages[*]}" ] || exit 0
command -v npm >/dev/null || install_packages nodejs npm -- node
node -e 'process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)' ||
  { echo "Gemini CLI needs Node 20 or later, and this is $(node --version)." >&2; exit 1; }
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel=error "${packages[@]}"
# Copilot CLI unpacks its program when it first runs.
env -i HOME="$folder/copilot" PATH="$PATH" COPILOT_OFFLINE=true COPILOT_PKG_CACHE_HOME="$folder/copilot" \
  "$folder/node_modules/.bin/copilot" --version >/dev/null
echo "${packages[*]}" >"$folder/installed"
