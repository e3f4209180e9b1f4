"""Checks each part, and says what to fix."""

import socket
import time

from msgspec import Struct

from crawlyard.models import schema
from crawlyard.models.database import is_outage, transaction, value
from crawlyard.reports.status import QUEUES, live_workers
from crawlyard.runtime.embedded.disk import disk_trouble
from crawlyard.runtime.errors import CrawlyardError, first_line
from crawlyard.runtime.settings import settings

from . import queues
from .batches import MAX_BACKLOG

STARTING_SECONDS = 5


class Diagnosis(Struct):
    part: str
    ok: bool
    message: str


def examine_servers() -> list[Diagnosis]:
    diagnoses: list[Diagnosis] = []
    for part, check in (("postgres", _postgres), ("tables", _tables), ("redis", _redis)):
        if part != "tables" or diagnoses[0].ok:
            try:
                diagnoses.append(Diagnosis(part, *check()))
            except Exception as error:
                if not (isinstance(error, CrawlyardError) or is_outage(error)):
                    raise
                diagnoses.append(Diagnosis(part, False, first_line(error)))
    return diagnoses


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


def examine() -> list[Diagnosis]:
    diagnoses = examine_servers()
    if not all(diagnosis.ok for diagnosis in diagnoses if diagnosis.part != "postgres") or len(diagnoses) < 3:
        return diagnoses
    deadline = time.monotonic() + STARTING_SECONDS * settings().embeds_workers
    while not set(QUEUES) <= {worker["queue"] for worker in live_workers()} and time.monotonic() < deadline:
        time.sleep(0.1)
    workers = live_workers()
    for queue, depth in queues.depths().items():
        serving = [worker for worker in workers if worker["queue"] == queue]
        if trouble := next(filter(None, (worker["trouble"] for worker in serving)), None):
            diagnoses.append(Diagnosis(queue, False, trouble))
        elif not serving and (queue in QUEUES or depth):
            diagnoses.append(
                Diagnosis(queue, False, f"no worker is listening: run `crawlyard worker --queues {queue}`.")
            )
        elif serving:
            advice = "; it is what limits the pace, so more workers here may help" * (depth >= MAX_BACKLOG)
            diagnoses.append(Diagnosis(queue, True, f"workers: {len(serving)}, waiting: {depth}{advice}"))
    return diagnoses


def examine_this_host() -> list[Diagnosis]:
    here = [worker["queue"] for worker in live_workers() if worker["id"].endswith("@" + socket.gethostname())]
    return [Diagnosis("workers", bool(here), ", ".join(here) or "none on this machine is alive: restart it.")]
