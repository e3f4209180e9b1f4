"""Runs the documented example as a second Celery app that shares crawlyard's Redis and database."""

import sys
from pathlib import Path

import redis

from tests.support.crawls import sql
from tests.support.processes import LocalProcess, run, wait_until
from tests.support.site import page

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def test_the_example_receives_every_page_and_the_two_apps_stay_isolated(cluster, celery_setup, serve, tmp_path):
    site = serve({"/": page("/a", title="Home"), "/a": page(title="Ay")})
    flags = ["-Q", "titles,fetch", "-P", "solo", "-l", "info"]
    command = [sys.executable, "-m", "celery", "-A", "own_step", "worker", *flags]
    env = cluster.env | {"PYTHONPATH": str(EXAMPLES), "C_FORCE_ROOT": "1"}
    user_worker = LocalProcess(
        "user_worker", command, tmp_path / "user_worker.log", env, lambda process: "ready." in process.logs()
    )
    try:
        user_worker.ready()
        printed = run(site.url, command=[sys.executable, EXAMPLES / "own_step.py"], env=cluster.env).stdout
        assert printed.splitlines()[1:] == [f"200 {site.url} Home", f"200 {site.url}a Ay"]
        wait_until(lambda: sorted(file.read_text() for file in tmp_path.glob("title-*")) == ["Ay", "Home"])
        assert "crawlyard." not in user_worker.logs()
        assert "sync with" not in user_worker.logs()
    finally:
        user_worker.teardown()
    keys = {key.decode() for key in redis.Redis.from_url(cluster.redis_url).scan_iter()}
    assert not [key for key in keys if ("parse" in key or "store" in key) and not key.startswith("crawlyard:")]
    assert not sql("SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace")


def test_the_users_celery_variables_are_ignored_and_the_current_app_is_unchanged(cluster, celery_setup, serve, start):
    celery_setup.worker.kill("SIGTERM")
    not_redis = serve({}).url.replace("http", "redis") + "0"
    cluster.start_worker(environment={"CELERY_BROKER_URL": not_redis, "CELERY_RESULT_BACKEND": not_redis})
    assert start(serve({"/": page()})).wait().outcomes == {"/": 200}
    check = "import crawlyard.tasks.pipeline, crawlyard.api, celery, sqlmodel\n"
    check += "print(celery.current_app.main, len(sqlmodel.SQLModel.metadata.tables))"
    assert run("-c", check, command=[sys.executable]).stdout.split() == ["default", "0"]
