# Observes the releases that have come out since the newest snapshots, and proposes the answers.
# Only the last job can write, and it runs no client and builds nothing.
name: New releases

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: releases

env:
  BRANCH: new-releases

defaults:
  run:
    shell: bash

jobs:
  find:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: read
    outputs:
      releases: ${{ steps.list.outputs.releases }}
      pending: ${{ steps.pending.outputs.commit }}
    steps:
      # While a pull request is open, its snapshots count as stored, and new ones are added to it.
      - name: Find the open pull request
        id: pending
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          commit=$(gh pr list --repo "$GITHUB_REPOSITORY" --head "$BRANCH" --json headRefOid,isCrossRepository \
            --jq 'map(select(.isCrossRepository | not))[0].headRefOid // ""')
          echo "commit=$commit" >> "$GITHUB_OUTPUT"
      - uses: actions/checkout@v5
        with:
          ref: ${{ steps.pending.outputs.commit || github.sha }}
          persist-credentials: false
      # The tests will run on this commit, so its scenarios must be the ones that are asked and worded.
      - run: cargo build --locked --release
      - name: List the releases with no snapshot
        id: list
        # A matrix holds at most 256 jobs.
        run: |
          releases=$(target/release/whichwins sweep --list --snapshots snapshots --format json | jq -sc '.[:256]')
          echo "releases=$releases" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with:
          name: program
          path: target/release/whichwins

  observe:
    needs: find
    if: needs.find.outputs.releases != '[]'
    name: ${{ matrix.client }} ${{ matrix.version }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.find.outputs.releases) }}
    env:
      CLIENT: ${{ matrix.client }}
      VERSION: ${{ matrix.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.find.outputs.pending || github.sha }}
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: program
          path: bin
      - name: Set the sandbox up
        run: |
          chmod +x bin/whichwins
          sudo apt-get update
          sudo apt-get install --yes bubblewrap strace
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: bin/whichwins observe "$CLIENT@$VERSION" --snapshots snapshots
      # One inconclusive run fails the job, and the other answers are kept.
      - name: Set this release's snapshot aside
        if: ${{ !cancelled() }}
        run: install -D "snapshots/$CLIENT/$VERSION.json" "new/$CLIENT/$VERSION.json"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: snapshot-${{ matrix.client }}-${{ matrix.version }}
          path: new

  describe:
    needs: [find, observe]
    if: ${{ !cancelled() && needs.observe.result != 'skipped' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.find.outputs.pending || github.sha }}
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: program
          path: bin
      - uses: actions/download-artifact@v7
        with:
          pattern: snapshot-*
          merge-multiple: true
          path: proposal/snapshots
      - name: Say what each release changed
        run: |
          chmod +x bin/whichwins
          mkdir -p proposal/snapshots
          cp -r proposal/snapshots/. snapshots
          find proposal/snapshots -name '*.json' -printf '%P\n' | sed 's|/|@|; s|\.json$||' | sort -V |
            xargs -r bin/whichwins changes --markdown --snapshots snapshots > proposal/body.md
          cat proposal/body.md >> "$GITHUB_STEP_SUMMARY"
      # A test fails while the README's rows are older than the snapshots.
      - name: Refresh the README's rows
        run: |
          bin/whichwins publish --out "$RUNNER_TEMP/site" --snapshots snapshots --rows-in README.md
          cp README.md proposal
      - name: List the releases to try again
        env:
          RELEASES: ${{ needs.find.outputs.releases }}
        run: |
          mkdir -p snapshots/.retry
          jq -r '.[] | "snapshots/.retry/\(.client)@\(.version)"' <<< "$RELEASES" | xargs touch
          bin/whichwins sweep --list --snapshots snapshots > proposal/retry.txt
      - uses: actions/upload-artifact@v7
        with:
          name: proposal
          path: proposal

  propose:
    needs: [find, describe]
    if: ${{ !cancelled() && needs.describe.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      actions: write # To start the tests.
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.find.outputs.pending || github.sha }}
      - uses: actions/download-artifact@v7
        with:
          name: proposal
          path: ${{ runner.temp }}/proposal
      - name: Open the pull request, or bring it up to date
        env:
          GH_TOKEN: ${{ github.token }}
          PENDING: ${{ needs.find.outputs.pending }}
          TITLE: Observe new releases
        # A pull request's description holds at most 65,536 characters.
        run: |
          (cd "$RUNNER_TEMP/proposal" && find . -type f \( -path './snapshots/*.json' -o -path ./README.md \) \
            -exec cp --parents -t "$GITHUB_WORKSPACE" {} +)
          rm -rf snapshots/.retry && mkdir snapshots/.retry
          sed -nE 's|^[a-z0-9-]+@[0-9.]+$|snapshots/.retry/&|p' "$RUNNER_TEMP/proposal/retry.txt" | xargs -r touch
          git add snapshots README.md
          git diff --cached --quiet && exit
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' commit -m "$TITLE"
          body=$(head -c 60000 "$RUNNER_TEMP/proposal/body.md")
          body=${body:-No release could be observed. The next run tries them again.}
          if [ -n "$PENDING" ]; then
            git push origin "HEAD:refs/heads/$BRANCH"
            gh pr comment "$BRANCH" --body "$body"
          else
            # This only replaces the branch of a pull request that is merged or closed.
            git push --force origin "HEAD:refs/heads/$BRANCH"
            gh pr create --head "$BRANCH" --title "$TITLE" --body "$body"
          fi
          # What this job's token pushes or opens starts no workflow by itself.
          gh workflow run ci.yml --ref "$BRANCH"
