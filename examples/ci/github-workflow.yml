# Copy this to .github/workflows/, and set the four variables below.
name: Instruction counts

on: pull_request

permissions:
  contents: read

env:
  FNSTAT_SOURCE: tools/fnstat # a copy of fnstat in your repository, or a submodule
  BUILD: make bench
  PROGRAM: ./bench
  REGION: sum

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      # This is the pull request merged into its base, so the base is the first parent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          submodules: true
          persist-credentials: false

      - name: Build fnstat
        run: |
          sudo apt-get update
          sudo apt-get install -y libelf-dev libdw-dev libzydis-dev libiberty-dev libpfm4-dev \
            libyajl-dev libunistring-dev zlib1g-dev g++ liblzma-dev libzstd-dev llvm-19-dev
          make -C "$FNSTAT_SOURCE" -j "$(nproc)"

      - name: Compare with the base
        shell: bash # with pipefail, so that the gate's status is the step's
        run: |
          export FNSTAT="$FNSTAT_SOURCE/build/fnstat"
          "$FNSTAT_SOURCE/examples/ci/gate.sh" -l 1 -r "$REGION" -c 'HEAD^1' -b "$BUILD" "$PROGRAM" |
            tee -a "$GITHUB_STEP_SUMMARY"
