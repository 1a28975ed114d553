# Builds and tests the wheels, and publishes a tag. cibuildwheel's settings are in pyproject.toml.
name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
    paths:
      - .github/workflows/wheels.yml
      - csboost/_core/**
      - MANIFEST.in
      - pyproject.toml
      - setup.py
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  sdist:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check that the tag names the version
        if: github.ref_type == 'tag'
        run: grep -Fx "__version__ = \"${GITHUB_REF_NAME#v}\"" csboost/_version.py
      - run: pipx run build --sdist
      - run: pipx run twine check --strict dist/*
      - uses: actions/upload-artifact@v6
        with:
          name: dist-source
          path: dist/*.tar.gz
          if-no-files-found: error

  # Built from the sdist, so that a file missing from it fails here and not for a user.
  wheels:
    name: ${{ matrix.target }}
    needs: sdist
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: manylinux_x86_64, os: ubuntu-latest }
          - { target: musllinux_x86_64, os: ubuntu-latest }
          - { target: manylinux_aarch64, os: ubuntu-24.04-arm }
          - { target: musllinux_aarch64, os: ubuntu-24.04-arm }
          - { target: macosx_x86_64, os: macos-latest } # cross-compiled, tested under Rosetta
          - { target: macosx_arm64, os: macos-latest }
          - { target: win_amd64, os: windows-latest }
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: dist-source
      # cibuildwheel looks for test-sources in the working directory.
      - name: Unpack the sdist
        shell: bash
        run: tar xzf csboost-*.tar.gz --strip-components=1
      - uses: pypa/cibuildwheel@v4.4.0
        env:
          CIBW_BUILD: cp3*-${{ matrix.target }}
          CIBW_ARCHS_MACOS: x86_64 arm64
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.target }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [sdist, wheels]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write # trusted publishing
    steps:
      - uses: actions/download-artifact@v6
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
