# Builds the binaries and the npm package that carries them. For a tag, it also publishes them.
name: Package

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
    strategy:
      matrix:
        include:
          - { system: linux-x64, os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { system: linux-arm64, os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { system: darwin-arm64, os: macos-15, target: aarch64-apple-darwin }
          - { system: darwin-x64, os: macos-15, target: x86_64-apple-darwin }
          - { system: win32-x64, os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      # With its C library inside, a binary runs on any distribution, and on Windows with no Visual C++ runtime.
      RUSTFLAGS: ${{ !startsWith(matrix.system, 'darwin') && '-Ctarget-feature=+crt-static' || '' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup target add "$TARGET"
          cargo build --locked --release --target "$TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.system }}
          path: target/${{ matrix.target }}/release/whichwins${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag must name the package's version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version npm/package.json)"
      - uses: actions/download-artifact@v7
        with:
          path: programs
      - name: Make the package, and an archive of each binary
        run: |
          mkdir dist
          builds=()
          for binary in programs/*/*; do
            system=$(basename "$(dirname "$binary")")
            builds+=("$system=$binary")
            chmod +x "$binary"
            tar -czf "dist/whichwins-$system.tar.gz" LICENSE-APACHE LICENSE-MIT -C programs "$system"
          done
          node npm/pack.mjs dist "${builds[@]}"
          cd dist
          sha256sum whichwins-* > SHA256SUMS
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist

  try:
    needs: pack
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - name: Install the package, and look an answer up
        run: |
          mv dist/*.tgz whichwins.tgz
          npm install --global ./whichwins.tgz
          whichwins show mcp/every-scope
      - name: Run a real client, through the Action
        if: runner.os == 'Linux'
        uses: ./
        with:
          package: ./whichwins.tgz
          working-directory: docs/examples/policy
          args: verify claude@pinned --scenarios scenarios --claims claims.toml

  publish:
    needs: try
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
      - name: Publish to npm, if the repository has a token
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          if [ -z "$NPM_TOKEN" ]; then
            echo "::notice::The package was not published to npm, since the secret NPM_TOKEN is not set."
            exit
          fi
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          npm publish ./dist/*.tgz
