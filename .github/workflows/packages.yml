# Tests lanescope on the three systems, builds each one's packages, and installs and uses them. It publishes nothing.
name: Packages

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, windows-2025, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    env:
      RUSTUP_TOOLCHAIN: '1.95'
      PACKAGES: ${{ github.workspace }}/target/packages
    steps:
      - name: Keep the line ends, which the tests compare
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: '3.12'
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Test
        run: cargo test --locked
      - name: Check the extension and the packaging scripts
        run: |
          for folder in editors/vscode packaging; do
            npm --prefix "$folder" ci --ignore-scripts --no-audit --no-fund
            npm --prefix "$folder" run check
          done
      - name: Build the packages
        run: node packaging/build.mjs
      - name: Install and use them, in a real editor too
        if: runner.os == 'Linux'
        env:
          CHROMIUM: /usr/bin/google-chrome
        run: |
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/editor" \
            --override-channels --channel conda-forge code-server=4.114
          # Its extensions start only on its own version of Node.
          PATH=$RUNNER_TEMP/editor/bin:$PATH npm --prefix packaging test
      # The editor's test needs code-server, which does not run on Windows and is set up only for Linux.
      - name: Install and use them
        if: runner.os != 'Linux'
        run: node --test --test-skip-pattern='^code-server:' packaging/test/packages.test.mjs
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.system }}
          path: target/packages
          if-no-files-found: error
