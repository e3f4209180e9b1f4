"""Checks each part, and says what to fix."""

import socket
import time

from msgspec import Struct

from ..models import schema
from ..models.database import is_outage, transaction, value
from ..reports.status import QUEUES, live_workers
from ..runtime.disk import disk_trouble
from ..runtime.errors import CrawlyardError, first_line
from ..runtime.settings import settings
from . import queues
from .dispatch import MAX_BACKLOG

STARTING_SECONDS = 5


class Finding(Struct):
    part: str
    ok: bool
    message: str


def examine_servers() -> list[Finding]:
    findings: list[Finding] = []
    for part, check in (("postgres", _postgres), ("tables", _tables), ("redis", _redis)):
        if part != "tables" or findings[0].ok:
            try:
                findings.append(Finding(part, *check()))
            except Exception as error:
                if not (isinstance(error, CrawlyardError) or is_outage(error)):
                    raise
                findings.append(Finding(part, False, first_line(error)))
    return findings


def _postgres() -> tuple[bool, str]:
    with transaction() as db:
        if value(db, "SHOW fsync") != "on":
            return False, "fsync is off, so a power cut may lose pages: turn it on in postgresql.conf."
        trouble = disk_trouble()
        return not trouble, trouble or f"version {value(db, 'SHOW server_version')}"


def _tables() -> tuple[bool, str]:
    schema.require_current()
    return True, f"revision {schema.revisions()[-1]}"


def _redis() -> tuple[bool, str]:
    queues.require_redis()
    return True, "it answers"


def examine() -> list[Finding]:
    findings = examine_servers()
    if not all(finding.ok for finding in findings if finding.part != "postgres") or len(findings) < 3:
        return findings
    deadline = time.monotonic() + STARTING_SECONDS * settings().embeds_workers
    while not set(QUEUES) <= {worker["queue"] for worker in live_workers()} and time.monotonic() < deadline:
        time.sleep(0.1)
    workers = live_workers()
    for queue, depth in queues.depths().items():
        serving = [worker for worker in workers if worker["queue"] == queue]
        if trouble := next(filter(None, (worker["trouble"] for worker in serving)), None):
            findings.append(Finding(queue, False, trouble))
        elif not serving and (queue in QUEUES or depth):
            findings.append(Finding(queue, False, f"no worker is listening: run `crawlyard worker --queues {queue}`."))
        elif serving:
            advice = "; it is what limits the pace, so more workers here may help" * (depth >= MAX_BACKLOG)
            findings.append(Finding(queue, True, f"workers: {len(serving)}, waiting: {depth}{advice}"))
    return findings


def examine_this_host() -> list[Finding]:
    here = [worker["queue"] for worker in live_workers() if worker["id"].endswith("@" + socket.gethostname())]
    return [Finding("workers", bool(here), ", ".join(here) or "none on this machine is alive: restart it.")]
