"""Reads a page's HTML from the responses that --keep-bodies stored."""

from crawlyard.crawling.http import media
from crawlyard.crawling.http.compression import unpacked
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.frontier.content.archive import require_kept_bodies
from crawlyard.models.database import transaction
from crawlyard.runtime.errors import NotFoundError

from .url_lookup import SeenUrl

_BODIES = "SELECT body, rendered_body FROM kept_responses WHERE page_id = %s"


def page_html(page: SeenUrl, *, original: bool = False) -> str:
    """Returns the HTML that the parser read. With `original`, a rendered page is returned as the server sent it."""
    require_kept_bodies(page.crawl_id)
    with transaction(by_index=True) as db:
        body, rendered_body = db.execute(_BODIES, [page.id]).fetchone() or (None, None)
    if rendered_body and not original:
        return decode(unpacked(rendered_body), "text/html; charset=utf-8")[0]
    if body and media.is_html(body := unpacked(body), page.content_type):
        return decode(body, page.content_type)[0]
    raise NotFoundError(f"Crawl {page.crawl_id} has no HTML for {page.url}, because {_why_no_html(page)}.")


def _why_no_html(page: SeenUrl) -> str:
    if page.state != "fetched":
        outcome = {"queued": "is still queued", "failed": "failed"}.get(page.state or "", "was not requested")
        return f"the URL {outcome}. For the cause, run `crawlyard why` on it"
    if page.redirect_to:
        return f"it redirects to {page.redirect_to}. Use that URL instead"
    if not 200 <= (page.status or 0) < 300:
        return f"it returned {page.status}, and only the bodies of successful responses are stored"
    kind = media.media_type(page.content_type)
    if kind in media.HTML_TYPES:
        return "its body was not downloaded"
    return f"its content type is {kind}" if kind else "its body is not HTML"
