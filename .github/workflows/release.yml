# Pushing a tag such as v0.1.0 drafts a release with a binary for each platform, and an image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The older Ubuntu, because a binary needs a glibc as new as the one it was built with.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
      fail-fast: false
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/dist/teahouse${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
      - run: cargo +stable build --profile dist --locked --target "$TARGET"
      - name: Check that the binary runs, and is the tag's version
        run: test "$("$BINARY" --version | cut -d ' ' -f 2)" = "${GITHUB_REF_NAME#v}"
      - run: bash deploy/pack.sh "$BINARY" "teahouse-$GITHUB_REF_NAME-$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: teahouse-*.tar.gz
          if-no-files-found: error

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --tag "teahouse:$GITHUB_REF_NAME" .
      - run: docker save "teahouse:$GITHUB_REF_NAME" | gzip > "teahouse-$GITHUB_REF_NAME-image.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: image
          path: teahouse-*.tar.gz
          if-no-files-found: error

  publish:
    needs: [build, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum teahouse-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes teahouse-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
