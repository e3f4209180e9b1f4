"""Crawler traps are stopped, and legitimate pages are still crawled."""

import random
import secrets
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.support.site import page, redirect


def query(request):
    return dict(parse_qsl(request.path.partition("?")[2]))


def endless_redirects(request):
    return redirect(f"/{int(request.path[1:] or 0) + 1}")


def growing_path(_):
    return page("more/", "other/")


def growing_parameter(request):
    return page(f"/?trail={query(request).get('trail', '')}x")


def session_ids(_):
    return page(*(f"/{name}?visit={secrets.token_hex(16)}" for name in ("a", "b", "c")))


def calendar(request):
    day = date.fromisoformat(query(request).get("day", "2024-01-01"))
    near = [day + timedelta(days) for days in (-1, 1, -30, 30)]
    return page(*(f"/?day={other}" for other in near), title=f"Events on {day:%A %d %B %Y}").replace("to /?day=", "")


def filters(request):
    choices = [query(request) | {name: value} for name in "abcdefgh" for value in "12345"]
    return page(*("/?" + urlencode(sorted(choice.items())) for choice in choices), text=f"Showing {query(request)}")


def filters_that_select_products(request):
    """Nearly every combination lists different products, so few pages repeat."""
    products = random.Random(request.path).sample([f"shoe{number}x" for number in range(60)], 8)
    return filters(request).replace("Showing", " ".join(products))


@pytest.mark.parametrize(
    ("trap", "max_requests"),
    [
        (endless_redirects, 100),
        (growing_path, 200),
        (growing_parameter, 200),
        (session_ids, 200),
        pytest.param(calendar, 2000, marks=pytest.mark.slow),
        pytest.param(filters, 5000, marks=pytest.mark.slow),
        pytest.param(filters_that_select_products, 5000, marks=pytest.mark.slow),
    ],
)
def test_a_trap_ends_by_itself(serve, crawl, trap, max_requests):
    site = serve({"*": trap})
    assert set(crawl(site).status.reasons["skipped"]) == {"trap"}
    assert len(site.requests) <= max_requests


@pytest.mark.slow
def test_a_real_catalogue_with_long_pagination_is_fully_crawled(serve, crawl):
    def shop(request):
        if item := query(request).get("id"):
            return page("/", f"/item?id={min(int(item) + 1, 4999)}", title=f"Item {item}")
        number = int(query(request).get("page", 0))
        items = (f"/item?id={item}" for item in range(number * 17, min(number * 17 + 17, 5000)))
        return page(*items, f"/?page={min(number + 1, 299)}", title=f"Page {number}")

    assert crawl(serve({"*": shop})).status.counts == {"queued": 0, "fetched": 5300, "failed": 0, "skipped": 0}


@pytest.mark.slow
@pytest.mark.parametrize(("parameter", "sorts"), [("product_id", 50), ("ref", 1)])
def test_a_shop_behind_one_script_is_fully_crawled(serve, crawl, parameter, sorts):
    def shop(request):
        given = query(request)
        if parameter in given:
            return page("/", title="Product", text=f"It is made of alloy{int(given[parameter]) * 31}x.")
        if "path" not in given:
            return page(*(f"/index.php?route=category&path={group}" for group in range(24)))
        group = int(given["path"])
        products = (f"/index.php?route=product&path={group}&{parameter}={group * 50 + n}" for n in range(50))
        lists = (f"/index.php?route=category&path={group}&sort={n}&order=ASC" for n in range(sorts))
        return page(*lists, *products, title=f"Group{group}x")

    site = serve({"*": shop})
    crawl(site)
    assert sum("route=product" in path for path in site.paths) == 1200


def test_a_typed_start_url_keeps_its_parameters(serve, crawl):
    site = serve({"*": page("/next?utm_source=home")})
    assert set(crawl(site.url + "?utm_source=mail").pages) == {"/?utm_source=mail", "/next"}


def test_the_summary_names_the_trap_pattern_and_allow_traps_continues_the_crawl(cli, serve):
    site = serve({"*": endless_redirects, "/": page("/1"), "/40": page()})
    stderr = cli("crawl", site.url, "--delay", "0", "--name", "hops").stderr
    assert f"Possible crawler trap: endless redirects: {site.url}*" in stderr
    assert "--allow-traps" in stderr
    assert "41 fetched;" in cli("set", "hops", "--allow-traps").stderr
