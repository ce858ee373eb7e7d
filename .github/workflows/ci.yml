name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  run:
    strategy:
      fail-fast: false
      matrix:
        # The empty name is the default stages. A tag, or a run by hand, adds the slow ones.
        stage: >-
          ${{ fromJSON((github.ref_type == 'tag' || github.event_name == 'workflow_dispatch')
          && '["", "bzlmod", "macos", "aarch64", "release"]' || '[""]') }}
    name: ${{ matrix.stage || 'default' }}
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --init
    timeout-minutes: 120
    env:
      STAGE: ${{ matrix.stage }}
      GRAFT_PYTHONS: 3.9 3.10 3.11 3.12 3.13 3.14 3.15
    steps:
      - name: Install what the next steps need
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends bzip2 ca-certificates curl git python3 xz-utils
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: bash .ci/run ${STAGE:+"$STAGE"}
      - if: matrix.stage == 'release'
        uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/
          if-no-files-found: error
