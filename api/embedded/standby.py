"""Starts the stack's supervisor early, so that it imports its modules in parallel with the command."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

from crawlyard.runtime.home import home
from crawlyard.runtime.settings import settings

_waiting: list[subprocess.Popen[bytes]] = []


def _spawn(errors: int, *arguments: str) -> subprocess.Popen[bytes]:
    """Starts a supervisor process, which does nothing until it reads a line from stdin."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.supervisor", *arguments],
        env=settings().for_child_process(),
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        bufsize=0,
        start_new_session=True,  # Ctrl-C must reach only the command, so that the stack can shut down in order.
    )


@contextlib.contextmanager
def supervisor_on_standby() -> Iterator[None]:
    if settings().embeds_workers and not (home().run / "control.sock").exists():
        _waiting.append(_spawn(subprocess.DEVNULL, "--standby"))
    try:
        yield
    finally:
        while _waiting:
            with _waiting.pop() as unused:
                unused.kill()


def start_supervisor() -> subprocess.Popen[bytes]:
    home().create()
    with home().stack_log.open("ab") as log:
        supervisor = _waiting.pop() if _waiting else _spawn(log.fileno())
    assert supervisor.stdin
    with contextlib.suppress(BrokenPipeError), supervisor.stdin:
        supervisor.stdin.write(b"\n")
    return supervisor
