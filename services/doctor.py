"""Diagnoses Postgres, Redis, the stored secrets and the workers."""

import time

from msgspec import Struct

from crawlyard.frontier import crashes, queues
from crawlyard.frontier.batches import MAX_BACKLOG
from crawlyard.models import schema
from crawlyard.models.database import is_outage, transaction, value, values
from crawlyard.reports.status import live_workers
from crawlyard.runtime import liveness
from crawlyard.runtime.disk import disk_trouble
from crawlyard.runtime.encryption import HOW_TO_SET_A_KEY, has_key
from crawlyard.runtime.errors import CrawlyardError, first_line
from crawlyard.runtime.queue_names import ESSENTIAL_QUEUES, QUEUES
from crawlyard.runtime.settings import settings
from crawlyard.runtime.wording import plural

from . import secrets

STARTING_SECONDS = 15
# A worker registers before Celery starts, which may still crash it. So only its second heartbeat shows that it works.
_STARTED_QUEUES = "SELECT queue FROM workers WHERE seen_at > started_at"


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
            return False, "fsync is off, so a power failure may lose pages. Turn it on in postgresql.conf."
        trouble = disk_trouble()
        return not trouble, trouble or f"version {value(db, 'SHOW server_version')}"


def _tables() -> tuple[bool, str]:
    schema.require_current()
    return True, f"revision {schema.revisions()[-1]}"


def _redis() -> tuple[bool, str]:
    queues.require_redis()
    return True, "responding"


def examine_secrets() -> Diagnosis:
    """Checks that the stored secrets are encrypted, and that those still needed can be decrypted."""
    with transaction() as db:
        waiting = [f"crawl {crawl_id}" for crawl_id in secrets.crawls_waiting_for_a_key(db)]
        waiting += [f"the schedule {name}" for name in secrets.schedules_waiting_for_a_key(db)]
        clear = secrets.count_clear_secrets(db)
    if waiting:
        names = ", ".join(waiting[:5]) + (f" and {len(waiting) - 5} more" if len(waiting) > 5 else "")
        restart = "Run `crawlyard down`, then set" if settings().embeds_workers else "Set"
        remedy = f"{restart} CRAWLYARD_SECRET_KEY to the original key for every command and worker, and resume any paused crawl."
        return Diagnosis("secrets", False, f"the key is missing or has changed for {names}. {remedy}")
    if clear:
        remedy = "Run `crawlyard migrate`." if has_key() else f"{HOW_TO_SET_A_KEY} Then run `crawlyard migrate`."
        message = f"an earlier release stored unencrypted secrets in {plural(clear, 'row')}. {remedy}"
        return Diagnosis("secrets", False, message)
    if not has_key():
        return Diagnosis("secrets", True, "CRAWLYARD_SECRET_KEY is not set, so crawls cannot store credentials")
    return Diagnosis("secrets", True, "stored secrets are encrypted")


def examine() -> list[Diagnosis]:
    diagnoses = examine_servers()
    if not all(diagnosis.ok for diagnosis in diagnoses if diagnosis.part != "postgres") or len(diagnoses) < 3:
        return diagnoses
    diagnoses.append(examine_secrets())
    crashing, workers = crashing_workers(), live_workers()
    for queue, depth in queues.depths().items():
        serving = [worker for worker in workers if worker["queue"] == queue]
        if queue in crashing:
            diagnoses.append(Diagnosis(queue, False, crashing[queue]))
        elif trouble := next(filter(None, (worker["trouble"] for worker in serving)), None):
            diagnoses.append(Diagnosis(queue, False, trouble))
        elif not serving and (queue in ESSENTIAL_QUEUES or depth):
            message = f"no worker is listening. Run `crawlyard worker --queues {queue}`."
            diagnoses.append(Diagnosis(queue, False, message))
        elif serving:
            advice = ". This queue is the bottleneck, so more workers may help" * (depth >= MAX_BACKLOG)
            diagnoses.append(Diagnosis(queue, True, f"workers: {len(serving)}, waiting: {depth}{advice}"))
    return diagnoses


def crashing_workers() -> dict[str, str]:
    """Describes the workers that keep crashing, by queue. It first waits for embedded workers to start or to fail."""
    deadline = time.monotonic() + STARTING_SECONDS * settings().embeds_workers
    while time.monotonic() < deadline:
        with transaction() as db:
            if {*values(db, _STARTED_QUEUES), *crashes.current()}.issuperset(ESSENTIAL_QUEUES):
                break
        time.sleep(0.1)
    return {queue: f"{message}; {crashes.REMEDY}." for queue, message in crashes.current().items()}


def examine_this_host() -> list[Diagnosis]:
    """Checks that a worker on this machine is alive, even while Postgres or Redis is unavailable."""
    here = list(filter(liveness.is_served, QUEUES))
    return [
        Diagnosis(
            "workers",
            bool(here),
            ", ".join(here) or "no worker is running on this machine with this CRAWLYARD_HOME. Start one.",
        )
    ]
