"""Runs the shell commands that the docs show."""

import os
import re
import shlex
from pathlib import Path

from crawlyard.api.embedded.binaries import postgres_folder
from tests.support.processes import CRAWLYARD, run

DOCS = Path(__file__).parents[2] / "docs"


def run_documented(document, heading, env, folder, status=0):
    """Runs the first block of shell commands under a heading."""
    commands = re.search(rf"# {heading}\n.*?```sh\n(.*?)```", (DOCS / document).read_text(), re.S)[1]
    script = f'crawlyard() {{ {shlex.join(CRAWLYARD)} "$@"; }}\n{commands}'
    env = env | {"PATH": f"{postgres_folder(None)}{os.pathsep}{env['PATH']}"}
    return run("-ec", script, command=["sh"], env=env, cwd=folder, status=status)
