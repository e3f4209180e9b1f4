"""Tracks which worker processes are alive, from the heartbeats that they record in the table `workers`."""

from crawlyard.models.database import Connection, values

_RENEW = "UPDATE workers SET seen_at = now(), expires_at = now() + %s * interval '1 s', trouble = %s WHERE id = %s"
_REGISTER = """INSERT INTO workers (id, queue, concurrency, expires_at) VALUES (%s, %s, %s, now() + %s * interval '1 s')
               ON CONFLICT DO NOTHING"""
_REMOVE_EXPIRED = """DELETE FROM workers WHERE id IN (SELECT id FROM workers WHERE expires_at < now() FOR UPDATE SKIP LOCKED)
                     RETURNING id"""

_SESSION_PREFIX = "crawlyard worker "
# Terminates the open transactions of worker processes that have no heartbeat. A worker's id is QUEUE-PROCESS, and
# Postgres truncates application names to 63 characters.
_END_SESSIONS = f"""
    WITH stuck AS MATERIALIZED (
        SELECT pid, application_name FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()
          AND starts_with(application_name, '{_SESSION_PREFIX}') AND xact_start < now() - %s * interval '1 s'
          AND NOT EXISTS (SELECT FROM workers WHERE expires_at > now()
                          AND application_name = left('{_SESSION_PREFIX}' || substr(id, length(queue) + 2), 63)))
    SELECT application_name FROM stuck WHERE pg_terminate_backend(pid)"""


def session_name(process: str) -> str:
    """Returns the Postgres `application_name` that identifies a worker process's transactions."""
    return _SESSION_PREFIX + process


def end_sessions_of_expired(db: Connection, older_than: float) -> list[str]:
    """Terminates the open transactions of frozen workers, which releases their locks. Returns the session names."""
    return values(db, _END_SESSIONS, [older_than])


def register(db: Connection, worker_id: str, queue: str, concurrency: int, seconds: float) -> None:
    db.execute(_REGISTER, [worker_id, queue, concurrency, seconds])


def renew(db: Connection, worker_id: str, seconds: float, trouble: str | None) -> bool:
    """Extends a worker's expiry time. Returns False if the worker is not registered, because it is new or expired."""
    return db.execute(_RENEW, [seconds, trouble, worker_id]).rowcount == 1


def remove(db: Connection, worker_id: str) -> None:
    db.execute("DELETE FROM workers WHERE id = %s", [worker_id])


def remove_expired(db: Connection) -> list[str]:
    """Deletes the workers whose heartbeat has stopped, and returns their ids."""
    return values(db, _REMOVE_EXPIRED)
