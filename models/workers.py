"""The table `workers`, in which each worker process says that it is alive."""

from .database import Connection, value, values

_RENEW = "UPDATE workers SET seen_at = now(), expires_at = now() + %s * interval '1 s', trouble = %s WHERE id = %s"
_REGISTER = """INSERT INTO workers (id, queue, concurrency, expires_at) VALUES (%s, %s, %s, now() + %s * interval '1 s')
               ON CONFLICT DO NOTHING"""


def register(db: Connection, worker_id: str, queue: str, concurrency: int, seconds: float) -> None:
    db.execute(_REGISTER, [worker_id, queue, concurrency, seconds])


def renew(db: Connection, worker_id: str, seconds: float, trouble: str | None) -> bool:
    """Keeps a worker from expiring. Returns False if it is not registered: it is new, or has expired."""
    return db.execute(_RENEW, [seconds, trouble, worker_id]).rowcount == 1


def reported_trouble(db: Connection) -> str | None:
    """Returns why nothing can be stored just now, if a worker knows."""
    trouble: str | None = value(db, "SELECT max(trouble) FROM workers WHERE seen_at > now() - interval '6 s'")
    return trouble


def remove(db: Connection, worker_id: str) -> None:
    db.execute("DELETE FROM workers WHERE id = %s", [worker_id])


def remove_expired(db: Connection) -> list[str]:
    """Deletes the workers whose heartbeat has stopped, and returns their ids."""
    return values(db, "DELETE FROM workers WHERE expires_at < now() RETURNING id")


def remove_all(db: Connection) -> list[str]:
    """Deletes every worker, and returns their ids."""
    return values(db, "DELETE FROM workers RETURNING id")
