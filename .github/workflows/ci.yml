name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's packages when it runs as root. Ubuntu has Chromium only as a snap.
    container:
      image: python:3.11-bookworm
      # The tests kill workers, and an init process has to reap their children. Chromium needs the shared memory.
      options: --init --shm-size 1g
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
