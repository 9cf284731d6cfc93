# Compares each pull request with its target. It needs no secret, so it also runs for forks.
name: passlab

on:
  pull_request:
  # A pull request can read only caches of its own and of its target, so pushes fill the latter.
  push:
    branches: [main, master]

permissions:
  contents: read

concurrency:
  group: passlab-${{ github.ref }}
  cancel-in-progress: true

env:
  # What pip installs passlab from: a git URL, or a path in this repository.
  PASSLAB_SOURCE: ""

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          lfs: true
          persist-credentials: false
          submodules: recursive
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install passlab
        run: python -m pip install "${PASSLAB_SOURCE:?set it in .github/workflows/passlab.yml}"
      - name: Restore toolchains
        uses: actions/cache/restore@v4
        id: toolchains
        with:
          path: ~/.cache/passlab/toolchains
          key: passlab-toolchains-${{ hashFiles('config.yaml', '**/passlab/toolchains.py') }}
      - name: Fetch toolchains
        run: passlab fetch
      - name: Save toolchains
        if: steps.toolchains.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/passlab/toolchains
          key: ${{ steps.toolchains.outputs.cache-primary-key }}
      - name: Compare
        if: github.event_name == 'pull_request'
        # The checkout is the pull request merged into its target, which is the first parent.
        run: |
          passlab compare HEAD^1 HEAD --format markdown --report "$RUNNER_TEMP/comparison" \
            >> "$GITHUB_STEP_SUMMARY"
      - name: Upload the report
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        uses: actions/upload-artifact@v4
        with:
          name: passlab-report
          path: ${{ runner.temp }}/comparison
