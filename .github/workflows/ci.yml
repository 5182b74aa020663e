name: CI

on:
  pull_request:
  push:
    branches: [main]
  # releases.yml starts this workflow for its own pull request.
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # As root on Debian, the tests install the packages that they need. With a fixed Rust, a new lint fails nobody's
    # pull request. The tests start sandboxes and containers, which an unprivileged container forbids.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: |
          rustup component add clippy rustfmt
          rustup target add aarch64-apple-darwin x86_64-pc-windows-msvc
          echo 0 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - run: cargo xtask ci

  # The tests that need no sandbox.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: cargo test --locked --no-fail-fast

  # A run that no pull request started is not among that pull request's checks, so its result becomes a status.
  report:
    needs: ci
    if: ${{ !cancelled() && github.event_name == 'workflow_dispatch' }}
    runs-on: ubuntu-24.04
    permissions:
      statuses: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          STATE: ${{ needs.ci.result == 'success' && 'success' || 'failure' }}
        run: >-
          gh api "repos/$GITHUB_REPOSITORY/statuses/$GITHUB_SHA" -f context=ci -f state="$STATE"
          -f target_url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
