"""Reads a page's HTML from the responses that --keep-bodies stored."""

from crawlyard.crawling.http import media
from crawlyard.crawling.http.compression import unpacked
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.frontier.content.archive import require_kept_bodies
from crawlyard.models.database import Record
from crawlyard.runtime.errors import NotFoundError

from .queries import read_records

_RESPONSE = """
    SELECT u.url, u.state, u.status, u.content_type, u.redirect_to, r.body, r.rendered_body
    FROM urls u LEFT JOIN kept_responses r ON r.page_id = u.id WHERE u.id = %s"""


def page_html(crawl_id: int, url_id: int, *, original: bool = False) -> str:
    """Returns the HTML that the parser read. With `original`, a rendered page is returned as the server sent it."""
    require_kept_bodies(crawl_id)
    if not (found := read_records(_RESPONSE, [url_id], by_index=True)):
        raise NotFoundError("There is no such page. Its crawl may have been deleted.")
    page = found[0]
    if page["rendered_body"] and not original:
        return decode(unpacked(page["rendered_body"]), "text/html; charset=utf-8")[0]
    if page["body"] and media.is_html(body := unpacked(page["body"]), page["content_type"]):
        return decode(body, page["content_type"])[0]
    raise NotFoundError(f"Crawl {crawl_id} has no HTML for {page['url']}, because {_why_no_html(page)}.")


def _why_no_html(page: Record) -> str:
    if page["state"] != "fetched":
        outcome = {"queued": "is still queued", "failed": "failed"}.get(page["state"], "was not requested")
        return f"the URL {outcome}. For the cause, run `crawlyard why` on it"
    if page["redirect_to"]:
        return f"it redirects to {page['redirect_to']}. Use that URL instead"
    if not 200 <= page["status"] < 300:
        return f"it returned {page['status']}, and only the bodies of successful responses are stored"
    kind = media.media_type(page["content_type"])
    if kind in media.HTML_TYPES:
        return "its body was not downloaded"
    return f"its content type is {kind}" if kind else "its body is not HTML"
