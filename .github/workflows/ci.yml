name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  RUST_VERSION: "1.95"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The full run installs Debian's packages, and its sandboxes need namespaces.
          - runner: ubuntu-24.04
            container: debian:12
            command: .ci/run
          - runner: macos-15
            command: tests/run
    runs-on: ${{ matrix.runner }}
    container:
      image: ${{ matrix.container }}
      options: --privileged --init
    timeout-minutes: 60
    steps:
      - if: matrix.container
        run: |
          apt-get update && apt-get install -y build-essential curl git procps python3-venv
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          # One test builds the first release from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: dtolnay/rust-toolchain@v1
        with:
          toolchain: ${{ env.RUST_VERSION }}
          components: clippy, rustfmt
      - run: ${{ matrix.command }}

  packages:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        include:
          # A program needs the glibc that it was built with, at most. So these use an old one.
          - {runner: ubuntu-24.04, container: "debian:12"}
          - {runner: ubuntu-24.04-arm, container: "debian:12"}
          - {runner: macos-15-intel}
          - {runner: macos-15}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - if: matrix.container
        run: apt-get update && apt-get install -y build-essential curl git python3-venv
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: dtolnay/rust-toolchain@v1
        with:
          toolchain: ${{ env.RUST_VERSION }}
      - run: calc-cli/dist packages
        env:
          CALC_GLIBC: "2.34"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ runner.os }}-${{ runner.arch }}
          path: packages
          if-no-files-found: error
