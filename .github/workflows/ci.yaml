# Calls the same make targets as .ci/run. docs/development.md says how far it has been checked.
name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [verify, test, test-upgrade, demo, e2e]
    env:
      CHROMIUM: google-chrome
    steps:
    - uses: actions/checkout@v6
      with:
        persist-credentials: false
        # The upgrade test builds the last release from the history.
        fetch-depth: 0
    - uses: actions/setup-go@v6
      with:
        go-version: '1.26'
        cache-dependency-path: '*/go.sum'
    # The Makefile fetches its tools with it.
    - uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none
    - if: matrix.target == 'e2e'
      uses: helm/kind-action@v1
      with:
        cluster_name: kind
    - if: matrix.target == 'e2e'
      name: Point the suite at the cluster
      run: |
        kind get kubeconfig >"$RUNNER_TEMP/kubeconfig"
        gateway=$(docker inspect kind-control-plane --format '{{.NetworkSettings.Networks.kind.Gateway}}')
        printf '%s\n' "E2E_KUBECONFIG=$RUNNER_TEMP/kubeconfig" "E2E_GIT_HOST=$gateway" >>"$GITHUB_ENV"
    - run: make ${{ matrix.target }}

  release:
    if: github.ref_type == 'tag'
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
    steps:
    - uses: actions/checkout@v6
      with:
        persist-credentials: false
    # A release takes nothing from another run's cache.
    - uses: actions/setup-go@v6
      with:
        go-version: '1.26'
        check-latest: true
        cache: false
    - name: Check that the tag is the version in manifests/
      run: diff <(make --silent version) <(echo "$GITHUB_REF_NAME")
    - run: make dist
    - name: Draft the release
      env:
        GH_TOKEN: ${{ github.token }}
      run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "Built with $(go env GOVERSION)." dist/release/*
