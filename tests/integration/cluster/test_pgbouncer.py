"""A crawl through a real PgBouncer in transaction mode leaves no session state on the server's connections."""

import contextlib
import json
import os
import shutil
from functools import partial

import psycopg
import pytest

from tests.support.audit_site import good
from tests.support.processes import LocalProcess, free_port, is_listening, run

pytestmark = pytest.mark.slow

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.defpath}:/usr/sbin:/usr/local/bin:/opt/homebrew/bin")
POOL_SIZE = 8
SESSION_STATE = """
    SELECT 'setting ' || name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
    UNION ALL SELECT 'statement' FROM pg_prepared_statements
    UNION ALL SELECT 'channel ' || channel FROM pg_listening_channels() channel
    UNION ALL SELECT 'lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT 'table ' || relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
    UNION ALL SELECT 'cursor' FROM pg_cursors WHERE is_holdable"""


@pytest.fixture
def pooled_url(cluster, tmp_path):
    if not PGBOUNCER and not os.environ.get("CI"):
        pytest.skip("pgbouncer is not installed")
    cluster.new_database("pooled")
    port, folder = free_port(), cluster.home.postgres
    # PgBouncer refuses to run as root. It then runs as the Postgres user, and finds the socket in its working directory.
    as_root = os.geteuid() == 0
    (folder / "pgbouncer.ini").write_text(f"""
[databases]
pooled = host={"/proc/self/cwd" if as_root else cluster.home.short_path / "postgres"} port=5432 user=crawlyard
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {POOL_SIZE}
""")
    options = {"cwd": folder, "user": folder.owner() if as_root else None}
    command = [PGBOUNCER, "pgbouncer.ini"]
    pooler = LocalProcess(
        "pgbouncer", command, tmp_path / "pgbouncer.log", is_ready=lambda _: is_listening(port), **options
    )
    pooler.ready()
    yield f"postgresql://crawlyard@127.0.0.1:{port}/pooled"
    pooler.teardown()


def test_a_crawl_and_its_reports_leave_no_state_for_other_clients(cluster, pooled_url, serve):
    servers = {"CRAWLYARD_DATABASE_URL": pooled_url, "CRAWLYARD_REDIS_URL": cluster.redis_url[:-1] + "4"}
    crawlyard = partial(run, env=cluster.env | servers)
    crawlyard("migrate")
    worker = cluster.start_worker(environment=servers)
    site = serve({f"/{number}": good(f"n{number}", f"/{number + 1}", home=False) for number in range(12)})
    try:
        assert (
            json.loads(crawlyard("crawl", site.url + "0", "--delay", "0", "--json").stdout)["counts"]["fetched"] == 13
        )
        assert "broken_page" in crawlyard("audit").stdout
        assert len(crawlyard("export").stdout.splitlines()) == 13
        crawlyard("sql", "SELECT set_config('work_mem', '1MB', false) FROM pages")
        crawlyard("delete", "1")
    finally:
        worker.kill("SIGTERM")
    assert "Traceback" not in worker.logs()
    with contextlib.ExitStack() as stack:  # each stays in its transaction, so together they hold every connection
        clients = [stack.enter_context(psycopg.connect(pooled_url)) for _ in range(POOL_SIZE)]
        assert [row for client in clients for row in client.execute(SESSION_STATE)] == []
