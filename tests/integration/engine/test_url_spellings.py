"""URLs that differ only in their escapes are one page, which is requested as the site spells it."""

import json

from crawlyard.crawling.policy.urls import standard_url
from crawlyard.reports.analysis.diff import diff
from crawlyard.reports.audit.report import audit
from crawlyard.reports.overview import branches
from crawlyard.reports.redirects import list_redirects
from crawlyard.reports.url_details import links_of
from crawlyard.reports.url_lookup import find_url
from tests.support.audit_site import canonical, good
from tests.support.crawls import execute, sql
from tests.support.site import page, redirect

LOWER, UPPER = "/%d1%86/", "/%D1%86/"


def corpus_of(name):
    query = "SELECT url, gone_because FROM corpus_pages WHERE corpus_id = (SELECT id FROM corpora WHERE name = %s)"
    return {row["url"]: row["gone_because"] for row in sql(query, name)}


def test_python_and_postgres_agree_on_the_standard_spelling(cluster):
    urls = ["/a", "/%d1%86%2f?%7e=%41%zz", "/%", "/%a", "/%%4a%", "/%2d%2E%5f%5b%60%7b%40%3a%25%00%e9", "/%4g%G4"]
    urls += ["".join(f"%{byte:02x}" for byte in range(256))]
    assert [sql("SELECT standard_url(%s) AS url", url)[0]["url"] for url in urls] == list(map(standard_url, urls))
    assert standard_url(urls[1]) == "/%D1%86%2F?~=A%zz"


def test_all_spellings_lead_to_one_page(serve, crawl, cli, tmp_path):
    routes = {"/": good("home", LOWER, "/ц/", "/other", "/%7eann", "/a%2fb", "/moved"), "/moved": redirect(UPPER)}
    routes |= {"/other": good("other", UPPER, "/~ann", "/a/b"), LOWER: good("tse", head=canonical(UPPER)), "*": page()}
    done = crawl(site := serve(routes), name="spellings", audit={"segments": {"tse": "/ц/"}})
    assert sorted(done.pages) == sorted(["/", LOWER, "/other", "/%7eann", "/a%2fb", "/a/b", "/moved"])
    assert (done.pages[LOWER]["indexable"], done.pages["/moved"]["redirect_to"]) == (True, site.origin + LOWER)
    row = find_url(done.id, "/ц/")
    assert {done.path(link.url) for link in links_of(row, 10).inbound} == {"/", "/other"}

    cli("add", str(done.id), site.url + "ц/")
    assert len(done.wait().pages) == 7
    assert (site.paths.count(LOWER), site.paths.count(UPPER)) == (1, 0)

    (tmp_path / "clicks.csv").write_text(f"Page,Clicks\n{site.url}ц/,5\n{site.origin}{LOWER},2\n")
    assert json.loads(cli("attach", "spellings", "clicks.csv", "--json").stdout)["crawled"] == 1
    assert sql("SELECT traffic FROM pages WHERE id = %s", row.id) == [{"traffic": 7}]
    assert {each.name: each.traffic for each in audit(done.id, 0).site.segments}["tse"] == 7


def test_a_redirect_between_spellings_is_one_page_and_a_folder_scope_covers_both(serve, crawl):
    routes = {UPPER: redirect(LOWER), LOWER: good("tse", UPPER + "a", UPPER + "loop", "/out", head=canonical(LOWER))}
    routes |= {UPPER + "a": good("a", LOWER + "a", LOWER), UPPER + "loop": redirect(LOWER + "loop")}
    site = serve(routes | {LOWER + "loop": redirect(UPPER + "loop")})
    old, new = (crawl(site.origin + UPPER, scope="path", name="respelled").check_books() for _ in range(2))
    assert old.outcomes == new.outcomes == {UPPER: 200, UPPER + "a": 200, UPPER + "loop": 301}
    assert old.pages[UPPER]["indexable"]
    assert {old.path(link.url) for link in links_of(find_url(old.id, "/ц/"), 10).inbound} == {UPPER + "a"}
    audit(old.id, 0)
    about_redirects = sql("SELECT DISTINCT url FROM audit WHERE crawl_id = %s AND check_name ~ 'redirect'", old.id)
    assert about_redirects == [{"url": site.origin + UPPER + "loop"}]
    assert diff(old.id, new.id).changes == []


def test_the_spellings_of_a_folder_are_one_branch_of_the_tree(serve, crawl):
    site = serve({"/": page(LOWER + "a", UPPER + "b"), "*": page()})
    done = crawl(site)
    assert [(row["name"], row["pages"]) for row in branches(done.id, site.url)] == [("", 1), (UPPER[1:], 2)]
    assert [row["name"] for row in branches(done.id, site.origin + LOWER)] == ["a", "b"]


def test_a_recrawl_requests_the_spelling_that_the_site_now_links_to(serve, crawl):
    site = serve({"/": page(LOWER), LOWER: page(title="Tse")})
    old = crawl(site, name="moved escapes")
    site.routes = {"/": page(UPPER), UPPER: page(title="Tse")}
    assert crawl(site, name="moved escapes").outcomes == old.outcomes == {"/": 200, LOWER: 200}
    assert (site.paths.count(LOWER), site.paths.count(UPPER)) == (1, 1)


def test_a_recrawl_keeps_the_spelling_whichever_link_comes_first(serve, crawl, cli):
    site = serve({"/": page(LOWER, UPPER), "*": page(title="Tse")})
    old = crawl(site, name="reordered")
    site.routes["/"] = page(UPPER, LOWER)
    assert sorted(crawl(site, name="reordered").pages) == sorted(old.pages) == ["/", LOWER]
    cli("updates", "reordered")
    assert corpus_of("reordered") == {site.url: None, site.origin + LOWER: None}


def test_a_crawl_that_stored_both_spellings_opens_whole_and_no_page_is_gone_after_it(serve, crawl, cli):
    site = serve({"/": page(LOWER, "/twin"), "*": page(title="Tse")})
    old = crawl(site, name="twins")
    cli("updates", "twins")
    twin, upper = site.url + "twin", site.origin + UPPER  # Earlier releases gave each spelling a row.
    execute("UPDATE urls SET url = %s WHERE crawl_id = %s AND url = %s", upper, old.id, twin)
    execute("UPDATE page_links SET targets = array_replace(targets, %s, %s) WHERE %s = ANY(targets)", twin, upper, twin)
    execute("UPDATE corpus_pages SET url = %s, key = url_key(corpus_id, 'page', %s) WHERE url = %s", upper, upper, twin)
    site.routes["/"] = page(LOWER, UPPER)
    new = crawl(site, name="twins")
    cli("updates", "twins")
    assert corpus_of("twins") == {site.url: None, site.origin + LOWER: None, upper: "unlinked"}
    assert (sorted(old.pages), sorted(new.pages), new.status.health) == (["/", UPPER, LOWER], ["/", LOWER], "ok")
    assert find_url(old.id, UPPER).url == upper
    assert not {"gone", "added", "links", "not_checked"} & {each.change for each in diff(old.id, new.id).changes}


def test_a_list_check_requests_each_spelling_and_accepts_either_as_the_target(serve, cli, tmp_path):
    site = serve({"/old": redirect(LOWER), UPPER: redirect(LOWER), LOWER: page()})
    (tmp_path / "list.csv").write_text(f"Old URL,New URL\n{site.url}old,/ц/\n{site.url}ц/,/ц/\n")
    cli("crawl", "--list", "list.csv", "--delay", "0", "--name", "spelled list")
    (found,) = sql("SELECT id FROM crawls WHERE name = 'spelled list'")
    assert [(each.hops, each.verdict) for each in list_redirects(found["id"])] == [(1, "ok"), (1, "ok")]
