# Both hooks run the `whichwins` on PATH. A hook gets no file names, since any file can be config to some client.
- id: whichwins-explain
  name: whichwins explain
  description: Fails if the repo's config for AI coding clients has a problem that is not accepted.
  language: system
  entry: whichwins explain --check
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"

- id: whichwins-claims
  name: whichwins verify
  description: Fails unless your team's claims hold on the real clients.
  language: system
  entry: whichwins verify
  args: [--claims, claims.toml]
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
