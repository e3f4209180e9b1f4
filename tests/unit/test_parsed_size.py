"""The limit on the size of a parsed page or sitemap."""

from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import ErrorCode, Job, ParseOptions, Result


def parsed(body, url="http://h/", role="page", **options):
    result = Result(Job(1, url, role), status=200, content_type="text/html", body=body.encode(), max_bytes=10 << 20)
    read(result, ParseOptions(**options))
    return result


def test_a_page_fails_if_its_resolved_links_are_too_large():
    base = f'<base href="/{"x" * 7000}/">'
    assert parsed(base + "".join(f"<a href=p{n}>l</a>" for n in range(10_000))).error is ErrorCode.PARSED_TOO_LARGE
    assert len(parsed(base + "<a href=p>l</a>" * 10_000).document.links.targets) == 1


def test_links_text_and_fields_count_together(monkeypatch):
    monkeypatch.setattr("crawlyard.crawling.parsing.size.MAX_PARSED_CHARACTERS", 0)  # which leaves --max-bytes
    links = f'<base href="/{"x" * 7000}/">' + "".join(f"<a href=p{n}>l</a>" for n in range(600))
    text = "<div>" * 70 + "y" * 100_000
    assert parsed(links + text).document
    assert parsed(text, extract=("all[]=div",)).document
    assert parsed(links + text, extract=("all[]=div",)).error is ErrorCode.PARSED_TOO_LARGE
    assert parsed(links + "y" * 7_000_000).error is ErrorCode.PARSED_TOO_LARGE


def test_a_sitemap_fails_if_its_resolved_urls_are_too_large():
    body = "<urlset>" + "".join(f"<url><loc>p{n}</loc></url>" for n in range(10_000))
    assert parsed(body, f"http://h/{'x' * 7000}/map.xml", "sitemap").error is ErrorCode.PARSED_TOO_LARGE
    assert len(parsed(body, "http://h/map.xml", "sitemap").sitemap.pages) == 10_000
