#!/usr/bin/env bash
# Installs what the Python, Node and Swift tests need.
source tests/common/shell.sh
mkdir -p "$CALC_TOOLS"

python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
  install_packages python3 python3-venv -- python
command -v npm >/dev/null || install_packages nodejs npm -- node

[ -x "$CALC_TOOLS/python/bin/pip" ] || python3 -m venv "$CALC_TOOLS/python"
"$CALC_TOOLS/python/bin/pip" install -q --disable-pip-version-check -r tests/bindings/requirements.txt
(cd calc-node && npm ci --silent --no-audit --no-fund)

if is_full && ! is_macos && ! command -v swift >/dev/null; then
  bash tests/bindings/install-swift.sh >"$CALC_TOOLS/swift.log" 2>&1 ||
    { tail -30 "$CALC_TOOLS/swift.log" >&2; exit 1; }
fi
