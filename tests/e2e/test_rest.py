"""The REST API, the site-map routes, metrics and the guards."""

import json

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.crawls import Crawl, sql
from tests.support.dashboard import serving
from tests.support.site import Reply, fan, in_turn, page


@pytest.fixture(scope="module")
def base(cluster):
    with serving(cluster, allow_private="1") as address:
        yield address


@pytest.fixture(scope="module")
def locked(cluster):
    with serving(cluster, password="sésame") as address:
        yield address


LOGIN = ("crawlyard", "sésame".encode())


def test_a_crawl_is_created_controlled_read_and_deleted(base, celery_setup, serve):
    site = serve(fan(120) | {"/5": Reply(status=404)})
    created = requests.post(f"{base}/api/crawls", json={"urls": [site.url], "name": "by api", "options": {"delay": 1}})
    assert created.status_code == 201
    crawl = f"{base}/api/crawls/by api"
    assert requests.post(f"{crawl}/pause").json()["state"] == "paused"
    assert requests.patch(crawl, json={"delay": 0}).json()["options"]["delay"] == 0
    assert requests.post(f"{crawl}/urls", json={"urls": [site.url + "0"]}).status_code == 200
    requests.post(f"{crawl}/resume")
    Crawl(created.json()["id"]).wait()
    first = requests.get(f"{crawl}/pages").json()
    rest = requests.get(f"{crawl}/pages", {"after": first["next"]}).json()
    assert (len(first["items"]), len(rest["items"]), rest["next"]) == (100, 21, None)
    (broken,) = requests.get(f"{crawl}/pages?status=404").json()["items"]
    assert requests.get(f"{base}/api/pages/{broken['id']}/links").json()["inbound"][0]["anchor"] == "to /5"
    assert requests.get(f"{crawl}/audit").json()[0]["examples"][0]["page_id"] == broken["id"]
    assert requests.get(f"{base}/api/pages/{broken['id']}").json()["findings"][0]["check"] == "broken_page"
    assert sum(period["fetched"] for period in requests.get(f"{crawl}/stats").json()) == 121
    assert len(requests.get(f"{crawl}/export?ok=true").text.splitlines()) == 120
    assert requests.get(f"{base}/api/crawls?limit=1").json()["items"][0]["name"] == "by api"
    assert requests.delete(crawl).status_code == 204
    assert requests.get(crawl).status_code == 404


def test_site_map_clients(base, celery_setup, serve):
    sites = [serve({"/": page("/a", "http://other.test/", text="<img src=/i.png>"), "/a": page()}) for _ in range(2)]
    for site, body in ((sites[0], sites[0].url), (sites[0], sites[0].url), (sites[1], json.dumps(sites[1].url))):
        reply = requests.post(f"{base}/createMap", body, headers={"Content-Type": "application/json"})
        assert (reply.status_code, reply.text) == (202, f"URL {site.url} Accepted for Processing")
        Crawl(sql("SELECT max(id) FROM crawls")[0]["max"]).wait()
    url = sites[0].url
    assert requests.get(f"{base}/getMap", {"url": url}).json() == [
        {
            "domain": url,
            "outputMap": {
                "DomainLinks": [url + "a"],
                "StaticContentLinks": [url + "i.png"],
                "ExternalLinks": ["http://other.test/"],
            },
        },
        {"domain": url + "a", "outputMap": {"DomainLinks": [], "StaticContentLinks": [], "ExternalLinks": []}},
    ]
    every_page = [entry["domain"] for entry in requests.get(f"{base}/getMap").json()]
    assert [sum(address.startswith(site.url) for address in every_page) for site in sites] == [2, 2]


def test_metrics_follow_a_crawl(base, serve, crawl):
    def read():
        families = text_string_to_metric_families(requests.get(f"{base}/metrics").text)
        return {
            (sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples
        }

    before = read()
    crawl(serve(fan(2) | {"/0": in_turn(Reply(status=500), page())}))
    after = read()
    added = {key: after[key] - before.get(key, 0) for key in after}
    assert added["crawlyard_pages_total", "fetched"] == 3
    assert added["crawlyard_retries_total", "http_error"] == 1
    assert added["crawlyard_fetch_seconds_count",] == 5
    assert after["crawlyard_workers", "store"] >= 1
    assert after["crawlyard_database_size_bytes",] > after["crawlyard_cache_size_bytes",] > 0


def test_probes_tell_alive_from_ready(cluster, celery_setup, locked):
    assert requests.get(f"{locked}/readyz").text == "ok"
    cluster.stop_postgres()
    try:
        assert [
            requests.get(f"{locked}/{path}", auth=LOGIN).status_code for path in ("healthz", "readyz", "", "api/crawls")
        ] == [200, 503, 503, 503]
    finally:
        cluster.start_postgres()


def test_the_password_guards_everything_else(locked):
    for path in ("/", "/api/crawls", "/metrics", "/getMap", "/static/style.css"):
        assert [requests.get(locked + path, auth=auth).status_code for auth in (None, ("crawlyard", "x"), LOGIN)] == [
            401,
            401,
            200,
        ]


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://other.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}, {"Host": "rebound.test"}],
)
def test_other_sites_cannot_act(base, headers):
    for path in ("/", "/createMap", "/api/crawls", "/crawls/1/cancel"):
        assert requests.post(base + path, "http://127.0.0.1:9/", headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("url", "options", "field"),
    [
        ("http://127.0.0.1:9/", {}, "urls"),
        ("http://localhost:9/", {}, "urls"),
        ("http://2130706433:9/", {}, "urls"),
        ("http://127.0.0.1:9/", {"allow_private": True}, "allow_private"),
        ("http://127.0.0.1:9/", {"proxy": "127.0.0.1:9"}, "proxy"),
        ("http://127.0.0.1:9/", {"webhook": "http://127.0.0.1:9/"}, "webhook"),
        ("http://127.0.0.1:9/", {"ca_bundle": __file__}, "ca_bundle"),
        ("http://127.0.0.1:9/", {"streams": True}, None),
    ],
)
def test_a_remote_crawl_reaches_neither_files_nor_private_addresses(locked, url, options, field):
    reply = requests.post(f"{locked}/api/crawls", json={"urls": [url], "options": options}, auth=LOGIN)
    assert (reply.status_code, reply.json()["field"]) == (422, field)


def test_bad_requests_get_a_reason(base, serve, crawl):
    crawl_id = crawl(serve(fan(1))).id
    for query in ("limit=1001", "status=abc", "sort=1;", "q=%00", "depth=-1", f"after={10**30}"):
        reply = requests.get(f"{base}/api/crawls/{crawl_id}/pages?{query}")
        assert (reply.status_code, bool(reply.json()["error"])) == (422, True), query
    for body in (b"x" * 1_000_001, iter([b"x" * 600_000] * 2)):
        assert requests.post(f"{base}/createMap", body).status_code == 413
    assert requests.post(f"{base}/api/crawls", b"{", headers={"Content-Type": "application/json"}).status_code == 422
