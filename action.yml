name: whichwins
description: Checks a repo's config for AI coding clients, or a team's claims, by running the real clients in a sandbox.

inputs:
  args:
    description: >-
      The arguments of whichwins, such as `verify --claims claims.toml`. Quotes group words, and nothing is expanded.
      With none, the Action only sets the sandbox up and puts whichwins on PATH.
    default: explain --check
  working-directory:
    description: The folder in which whichwins runs.
    default: .
  package:
    description: >-
      The npm package of whichwins, as a file, an address or anything else that `npm install` takes.
      With none, the Action builds its own source with the runner's Rust, and caches the result.
    default: ""

runs:
  using: composite
  steps:
    - name: Set the sandbox up
      shell: bash
      run: |
        if [ "$RUNNER_OS" != Linux ]; then
          echo "::error::The sandbox needs Linux: give this job a runner such as ubuntu-latest."
          exit 2
        fi
        as_root() { if [ "$EUID" = 0 ]; then "$@"; else sudo "$@"; fi; }
        if ! command -v bwrap > /dev/null || ! command -v strace > /dev/null; then
          # One stale source fails a refresh, and the install may work all the same.
          as_root apt-get update -qq || true
          as_root apt-get install --yes -qq bubblewrap strace
        fi
        # This setting applies to the whole machine, so it is only changed on a machine that is thrown away.
        restriction=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
        if [ "$RUNNER_ENVIRONMENT" = github-hosted ] && grep -qsx 1 "$restriction"; then
          as_root tee "$restriction" <<< 0 > /dev/null
        fi
        echo "$RUNNER_TEMP/whichwins/bin" >> "$GITHUB_PATH"

    - name: Install the package
      if: inputs.package != ''
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
      run: npm install --global --prefix "$RUNNER_TEMP/whichwins" --ignore-scripts --no-audit --no-fund -- "$PACKAGE"

    - name: Take the digest of the source
      id: source
      if: inputs.package == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find -L Cargo.toml Cargo.lock harness -type f -print0 | sort -z | xargs -0 sha256sum /etc/os-release | sha256sum)
        echo "digest=${digest%% *}" >> "$GITHUB_OUTPUT"

    - name: Restore an earlier build
      id: cache
      if: inputs.package == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/whichwins
        key: whichwins-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    - name: Build whichwins
      if: inputs.package == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      # From the Action's folder, the toolchain and Cargo settings of the repo under test do not apply.
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --force --path harness --root "$RUNNER_TEMP/whichwins"

    # Saved now, since a cache that is left to the end of the job is lost when the check fails.
    - name: Save the build
      if: inputs.package == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/whichwins
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Run whichwins
      if: inputs.args != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
      # xargs only splits the words. If it ran whichwins, every failure would have the status 123.
      run: |
        xargs printf '%s\0' <<< "$ARGS" > "$RUNNER_TEMP/whichwins-args"
        mapfile -d '' args < "$RUNNER_TEMP/whichwins-args"
        whichwins "${args[@]}"
