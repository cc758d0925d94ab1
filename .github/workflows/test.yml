name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest]
        python: ["3.11", "3.12", "3.13"]
        target: [demo test]
        include:
          - { os: ubuntu-latest, python: "3.11", target: lint docs wheel }
          - { os: ubuntu-latest, python: "3.11", target: lowest }
          - { os: macos-latest, python: "3.12", target: demo test }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make ${{ matrix.target }} PYTHON=python

  windows:  # which has no make, so it runs the README's plain commands
    runs-on: windows-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install torch==2.13.0
      - run: pip install ".[lab]" && celltransfer demo
      - run: pip install -e ".[test]" && pytest
