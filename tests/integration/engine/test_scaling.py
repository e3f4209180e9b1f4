"""Cost grows only with the size of the job. It is measured in rows read by Postgres, which does not depend on load."""

import time
from collections import Counter

import pytest

from crawlyard.crawling.records import Result, Sitemap
from crawlyard.frontier import domains, leases, upkeep
from crawlyard.frontier.config import running_configs
from crawlyard.frontier.outbox import crawls_with_due_entries
from crawlyard.frontier.store import store_results
from crawlyard.models.database import close_connections, transaction
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.crawls import list_crawls
from crawlyard.reports.paging import Paging
from crawlyard.services import control
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.tasks.maintenance.jobs import due_schedules
from tests.support.batches import store_batches
from tests.support.crawls import Crawl, execute, sql
from tests.support.processes import wait_until

KEPT_TABLES = ["alembic_version", "deleted_totals"]
OTHER_SESSIONS = """SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
                    AND backend_type = 'client backend'"""


@pytest.fixture(autouse=True)
def new_tables(no_workers):
    """Gives each test the query plans of a new database. Otherwise they would depend on when autovacuum last ran."""
    tables = [
        row["relid"]
        for row in sql("SELECT relid::regclass::text FROM pg_stat_user_tables WHERE relname <> ALL(%s)", KEPT_TABLES)
    ]
    execute("".join(f"ALTER TABLE {table} SET (autovacuum_enabled = off);" for table in tables))
    execute(f"TRUNCATE {', '.join(tables)}")
    execute(
        "DELETE FROM pg_statistic USING pg_class c WHERE starelid = c.oid AND relnamespace = 'crawlyard'::regnamespace"
    )


def rows_read(work):
    """Runs `work`, and returns how many rows of each table it read."""

    def so_far():
        close_connections()  # a session reports its statistics when it ends
        wait_until(lambda: not sql(OTHER_SESSIONS), 10)
        rows = sql("SELECT relname, coalesce(idx_tup_fetch, 0) + seq_tup_read AS n FROM pg_stat_user_tables")
        return Counter({row["relname"]: row["n"] for row in rows})

    before = so_far()
    work()
    return so_far() - before


def run_crawl(crawl, answer=lambda _url: {}, at_a_time=10):
    """Acts as the workers until the crawl ends. `answer` returns the fields of a URL's result."""
    for _ in range(500):
        with transaction(by_index=True) as db:
            if crawl.id not in running_configs(db):
                return crawl
            due = domains.offer_unowned(db, crawl.id, at_a_time)
            for domain in due:
                domain.wanted = at_a_time
            new = leases.lease_urls(db, due, max_urls=at_a_time, is_offer=False)
            claimed = [leases.claim(db, lease.id, "nobody", 60) for lease in new]
            domains.withdraw_offers(db, [domain.domain_id for domain in due])
        jobs = [job for lease in claimed for _, its_jobs in lease.jobs for job in its_jobs]
        store_results(crawl.id, [Result(job, time.time(), **{"status": 200} | answer(job.url)) for job in jobs])
    pytest.fail(f"the crawl does not end: {crawl.status}")


def assert_linear(work, size):
    small, large = rows_read(lambda: work(size)), rows_read(lambda: work(4 * size))
    assert large.total() < 5 * small.total(), (small, large)


def test_subdomains_cost_linearly():
    assert_linear(lambda count: run_crawl(Crawl.start(*(f"http://s{n}.of{count}.test/" for n in range(count)))), 50)


def test_start_urls_that_widen_the_scope_cost_linearly():
    def work(count):
        def answer(url):
            if url.endswith("/sitemap.xml") and "old" in url:
                name = url.split("/")[2]
                return {"sitemap": Sitemap([f"http://{other}{name}/{n}" for other in ("new", "out") for n in range(3)])}
            return (
                {"status": 301, "redirect_to": url.replace("//", "//new")}
                if url.endswith("/seed") and "new" not in url
                else {}
            )

        crawl = run_crawl(
            Crawl.start(*(f"http://old{n}of{count}.test/seed" for n in range(count)), sitemaps=True), answer
        )
        assert crawl.status.counts["fetched"] == 5 * count

    assert_linear(work, 30)


def test_status_reads_only_the_domains_that_it_shows():
    crawl = Crawl.start(*(f"http://site{n}.test/" for n in range(300)))
    read = rows_read(lambda: crawl.status)
    assert read.total() < 100, read


def test_a_dispatch_reads_only_the_domains_that_it_offers():
    def offer():
        with transaction(by_index=True) as db:
            assert len(domains.offer_unowned(db, crawl.id, 5)) == 5

    crawl = Crawl.start(*(f"http://site{n}.test/" for n in range(300)))
    read = rows_read(offer)
    assert read.total() < 100, read


def test_a_long_sitemap_costs_linearly():
    def work(count):
        sitemap = Sitemap([f"http://of{count}.test/{n}" for n in range(count)])
        crawl = Crawl.start(f"http://of{count}.test/", sitemaps=True)
        run_crawl(crawl, lambda url: {"sitemap": sitemap} if url.endswith("/sitemap.xml") else {}, at_a_time=100)
        assert crawl.status.counts["fetched"] == count + 1

    assert_linear(work, 500)


@pytest.mark.parametrize(
    ("scope", "admitted"),
    [
        ("path", {"www.b.test/docs/x", "b.test/docs/deep/y"}),
        ("host", {"www.b.test/docs/x", "b.test/docs/deep/y", "b.test/docsx"}),
        ("domain", {"www.b.test/docs/x", "b.test/docs/deep/y", "b.test/docsx", "sub.b.test/"}),
    ],
)
def test_a_late_redirect_admits_the_links_seen_before(scope, admitted):
    links = ["www.b.test/docs/x", "b.test/docs/deep/y", "b.test/docsx", "sub.b.test/", "b.test.other.test/docs/"]
    answers = {
        "http://a.test/sitemap.xml": {"sitemap": Sitemap([f"http://{link}" for link in links])},
        "http://late.test/": {"status": 301, "redirect_to": "http://b.test/docs/start"},
    }
    crawl = run_crawl(Crawl.start("http://a.test/", sitemaps=True, scope=scope), lambda url: answers.get(url, {}))
    control.add_urls(crawl.id, Seeds(typed_seeds(["http://late.test/"])))
    versions = sql("SELECT version FROM crawls")
    run_crawl(crawl, lambda url: answers.get(url, {})).check_books()
    assert {link for link in links if f"http://{link}" in crawl.pages} == admitted
    assert sql("SELECT version FROM crawls") == versions  # a new version makes every fetch process return its URLs
    assert not sql("SELECT 1 FROM out_of_scope_links")


def test_widening_the_scope_does_not_read_the_stored_links_again():
    def work(count):
        crawl = Crawl.start(f"http://first-of-{count}.test/", ignore_robots=True)
        for number in range(count):
            control.add_urls(crawl.id, Seeds(typed_seeds([f"http://{number}.of-{count}.test/"])))
            store_batches(crawl, lambda _: b"<a href=/1></a><a href=/2></a><a href=//out.test/></a>", count=1)
        assert crawl.status.counts["fetched"] >= count

    small, large = rows_read(lambda: work(10)), rows_read(lambda: work(40))
    assert 0 < large["page_links"] < 6 * small["page_links"]


@pytest.mark.parametrize("has_old_statistics", [False, True])
def test_the_audit_of_a_crawl_that_is_newer_than_the_statistics_costs_linearly(has_old_statistics):
    def rows_read_by_audit(count):
        if has_old_statistics:
            execute("ANALYZE urls, documents")
        crawl = Crawl.start(*(f"http://of{count}.test/{number}" for number in range(count)), ignore_robots=True)
        store_batches(crawl, lambda url: f"<title>{url}</title><a href=/0>Home</a>".encode())
        return rows_read(lambda: refresh(crawl.id, "audit"))

    small, large = rows_read_by_audit(100), rows_read_by_audit(400)
    assert large.total() < 6 * small.total(), (small, large)
    assert large.total() < 100 * 400, large


def test_a_page_is_found_by_its_url_without_reading_the_others():
    crawl = Crawl.start(listed=[f"http://a.test/{number}" for number in range(2000)], ignore_robots=True)
    execute("ANALYZE urls")
    found = []
    for condition in ("true", f"crawl_id = {crawl.id}"):
        query = f"SELECT title FROM pages WHERE {condition} AND url = 'http://a.test/1500'"
        assert rows_read(lambda query=query: found.extend(sql(query)))["urls"] < 10
    assert len(found) == 2


def test_changed_robots_rules_apply_to_the_queued_urls():
    def store_robots(text):
        with transaction() as db:
            (domain,) = domains.offer_unowned(db, crawl.id, 1)
            domain.wanted = 1
            (lease,) = leases.lease_urls(db, [domain], max_urls=1, is_offer=False)
            ((_, (job,)),) = leases.claim(db, lease.id, "nobody", 60).jobs
            domains.withdraw_offers(db, [domain.domain_id])
        store_results(crawl.id, [Result(job, time.time(), status=200, robots=text)])

    crawl = Crawl.start("http://a.test/open", "http://a.test/shut")
    store_robots("")
    execute("UPDATE origins SET fetched_at = now() - interval '2 days'")
    upkeep.reread_stale_robots(crawl.id)
    store_robots("User-agent: *\nDisallow: /shut")
    assert run_crawl(crawl).outcomes == {"/open": 200, "/shut": "robots"}


def test_a_thousand_earlier_crawls_of_the_site_cost_nothing():
    def work():
        crawl = Crawl.start("http://often.test/")
        execute("UPDATE domains SET next_request_at = now() + interval '1 s'")  # forces a look at every crawl's delay
        assert crawl.status.state == "running"
        upkeep.crawls_out_of_time(), upkeep.crawls_with_stale_robots(), due_schedules()
        crawls_with_due_entries(["webhook"]), list_crawls(Paging(1))
        run_crawl(crawl)

    alone = rows_read(work)
    execute("""
        WITH added AS (INSERT INTO crawls (name, options, state, health) SELECT name, options, state, health
                       FROM crawls, generate_series(1, 1000) RETURNING id)
        INSERT INTO crawl_domains (crawl_id, domain_id) SELECT added.id, domains.id FROM added, domains;
        ANALYZE crawls, crawl_domains""")
    among_many = rows_read(work)
    execute("DELETE FROM crawls WHERE id NOT IN (SELECT crawl_id FROM credentials)")
    assert among_many.total() < alone.total() + 200, (alone, among_many)
