# The tests that need neither Linux nor PostgreSQL, on macOS and Windows.
name: Desktop

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2022]
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          package-manager-cache: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      - name: Run the Rust tests
        run: cargo test --locked --no-fail-fast --workspace --exclude tenuto-store

      - name: Run the store's tests that need no server
        if: ${{ !cancelled() }}
        run: cargo test --locked --package tenuto-store --lib

      - name: Run the demo
        if: ${{ !cancelled() }}
        run: cargo run --locked -- demo

      - name: Run the first agent in Python
        if: ${{ !cancelled() }}
        run: |
          python -m pip install ./bindings-python
          python examples/python/first_agent.py | grep umbrella

      - name: Run the first agent in Node
        if: ${{ !cancelled() }}
        run: |
          npm ci --ignore-scripts
          node bindings-node/scripts/build.mjs
          node examples/node/first-agent.mjs | grep umbrella
