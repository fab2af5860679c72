# Shared by tests/run and the scripts that it starts, all of which run from the repository's root.
set -euo pipefail
shopt -s nullglob

# Where tools that the tests install are kept.
export CALC_TOOLS="${CALC_TOOLS:-$PWD/target/tools}"
# Seeds the property tests, so that a run can be repeated. Set another to look further.
export PROPTEST_RNG_SEED="${PROPTEST_RNG_SEED:-1}"

step() {
  local name=$1 started=$SECONDS
  shift
  echo "==> $name"
  "$@"
  echo "    $name: $((SECONDS - started)) s"
}

is_full() { [ -n "${CALC_FULL:-}" ]; }

is_macos() { [ "$(uname)" = Darwin ]; }

# Ends a suite that lacks its tool: loudly, and with --full as a failure.
skip() {
  echo "!!! SKIPPED: $1. Run tests/run --full to install it." >&2
  if is_full; then exit 1; else exit 0; fi
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs Debian packages.
apt_install() {
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# install_packages DEBIAN_PACKAGE... -- HOMEBREW_PACKAGE...
install_packages() {
  local debian=()
  while [ "$1" != -- ]; do debian+=("$1") && shift; done
  shift
  if is_macos; then brew install --quiet "$@"; else apt_install "${debian[@]}"; fi
}

need_rust() {
  PATH="$PATH:$HOME/.cargo/bin"
  command -v cc >/dev/null && command -v git >/dev/null || is_macos || apt_install build-essential git ca-certificates curl
  command -v cargo >/dev/null || curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
  cargo clippy --version >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1 || rustup component add clippy rustfmt
}
