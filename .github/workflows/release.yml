# A tag such as v0.1.0 makes a draft release, with a wheel, an npm tarball and an executable for each platform.
# Nothing is published to a registry. Started by hand, it builds and tries the same files, and releases nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          # The runner's glibc is the oldest that the Linux files work with.
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: win32-x64, runner: windows-2022, suffix: .exe }
    env:
      PLATFORM: ${{ matrix.platform }}
      EXECUTABLE: tenuto${{ matrix.suffix }}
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

      - name: Check the version
        run: |
          version=$(node --print 'require("./package.json").version')
          if [[ $GITHUB_REF_TYPE == tag && $GITHUB_REF_NAME != "v$version" ]]; then
            echo "The tag is $GITHUB_REF_NAME, but the version is $version. Change one of them." >&2
            exit 1
          fi
          echo "VERSION=$version" >> "$GITHUB_ENV"

      - name: Build the wheel
        run: python -m pip wheel --no-deps --wheel-dir dist ./bindings-python

      - name: Build the npm tarball
        run: |
          npm ci --ignore-scripts
          npm pack
          mv "tenuto-$VERSION.tgz" "dist/tenuto-node-$VERSION-$PLATFORM.tgz"

      # An archive keeps the executable's mode, which a bare download would lose.
      - name: Archive the executable
        run: |
          cp LICENSE target/release
          tar -czf "dist/tenuto-$VERSION-$PLATFORM.tar.gz" -C target/release "$EXECUTABLE" LICENSE

      - name: Check that each package is under 15 MiB
        run: |
          for file in dist/*.whl dist/*.tgz; do
            bytes=$(wc -c < "$file")
            echo "$file: $bytes bytes"
            ((bytes < 15 * 1024 * 1024)) || exit 1
          done

      - name: Try each file outside the checkout
        run: |
          checkout=$PWD
          cd "$(mktemp -d)"
          cp "$checkout"/dist/* "$checkout"/examples/node/first-agent.mjs "$checkout"/examples/python/first_agent.py .
          python -m pip install --no-index ./*.whl
          python first_agent.py | grep umbrella
          npm install --offline --ignore-scripts --prefix . ./*.tgz
          node first-agent.mjs | grep umbrella
          tar -xzf ./*.tar.gz
          "./$EXECUTABLE" demo

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  release:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum tenuto-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes tenuto-* SHA256SUMS
