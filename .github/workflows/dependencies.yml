name: Dependencies

on:
  pull_request:
    paths: [pyproject.toml, requirements.txt]
  # A new release of a dependency can drop a wheel at any time.
  schedule:
    - cron: "0 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  versions:
    runs-on: ubuntu-latest
    container:
      image: python:3.11-bookworm
      options: --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: apt-get update && apt-get install --yes --no-install-recommends postgresql redis-server
      - run: ./manage check
      - run: .venv/bin/python .ci/wheels
      - run: .ci/lowest
