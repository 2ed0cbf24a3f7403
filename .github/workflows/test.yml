name: test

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
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements-dev.txt
      - run: make test
      - name: Run the service under launchd
        if: runner.os == 'macOS'
        run: |
          .venv/bin/bxctl setup --yes --service
          plutil -lint ~/Library/LaunchAgents/boxmaker.memoryd.plist
          launchctl print "gui/$(id -u)/boxmaker.memoryd" | grep "state = running"
          .venv/bin/bxctl doctor
