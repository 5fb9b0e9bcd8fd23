# Each entry is a lane of .ci/run, whose jobs call the CMake presets.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.jobs }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        jobs:
          - test interop accuracy bench mpi gpu
          - every_kernel
          - lint headers reference
          - sse2 avx2 avx512 neon
          - asan tsan fuzz
          - windows
          - libcxx
          - package package_managers package_compiled
          - cpus
          - tidy
    steps:
      - name: Install what the actions need
        run: apt-get update -qq && apt-get install -y -qq bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Run the jobs
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run ${{ matrix.jobs }}
