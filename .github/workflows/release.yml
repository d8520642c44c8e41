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
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: win32-x64, runner: windows-2022 }
    env:
      PLATFORM: ${{ matrix.platform }}
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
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

      # This is `make dist`, spelt out because Windows has no make.
      - name: Build and check the packages
        run: |
          python -m pip install --requirement packaging/requirements.txt
          npm ci --ignore-scripts
          python packaging/dist.py
          mv "dist/tenuto-$VERSION.tgz" "dist/tenuto-node-$VERSION-$PLATFORM.tgz"

      # The licence of glibc asks for its source beside an executable that contains it.
      - name: Add the source of glibc
        if: runner.os == 'Linux'
        run: |
          glibc=$(dpkg-query --show --showformat '${source:Version}' libc6-dev)
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends ubuntu-dev-tools
          mkdir glibc
          (cd glibc && pull-lp-source --download-only glibc "$glibc")
          tar -cf "dist/tenuto-$VERSION-$PLATFORM-glibc-source.tar" glibc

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
