"""Defines the records that pass through the fetch, parse and store stages."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from .reasons import EMPTY_SHELL, INCOMPLETE, PARSER_ERROR

Role = Literal["page", "robots", "sitemap", "link_check"]

# Each link's kind is stored as one letter. An uppercase letter means rel=nofollow.
LINK_KINDS = {
    "a": "a",
    "m": "area",
    "f": "frame",
    "r": "refresh",
    "c": "canonical",
    "l": "alternate",
    "h": "hreflang",
    "p": "pagination",
    "b": "pagination",  # rel=prev, which is never followed: it often gives the first page a second URL
    "i": "image",
    "j": "script",
    "s": "style",
    "v": "media",
    "o": "image",  # for link previews, such as og:image; the page itself does not load it
    "y": "parser",  # a URL that the user's parser followed; it need not appear in the page
}
STATES = ("queued", "fetched", "failed", "skipped")
LATENCY_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, float("inf"))  # histogram buckets, in seconds
NAVIGATION_KINDS = "amfr"
ASSET_KINDS = "ijsvo"
PARSER_KIND = "y"
FOLLOWABLE_KINDS = {"pagination": "p", "hreflang": "h", "canonical": "c"}  # the values of --follow
DATA_FILE = "data"  # the kind of a response, such as JSON or XML, that is downloaded only for the user's parser
# Together with the body, these headers determine the result of parsing a page.
MEANINGFUL_HEADERS = ("content-type", "x-robots-tag", "link", "refresh", "content-language")
# Each of these vendors sends its header only with a challenge or a block.
BOT_WALL_HEADERS = {"x-amzn-waf-action": "AWS WAF", "cf-mitigated": "Cloudflare", "x-vercel-mitigated": "Vercel"}


class ErrorCode(StrEnum):
    """The reason why an attempt produced no usable response."""

    TIMEOUT = "timeout"
    DNS = "dns"
    CONNECTION = "connection"
    TRUNCATED = "truncated"
    TLS = "tls"
    PRIVATE_ADDRESS = "private_address"
    TOO_LARGE = "too_large"
    PARSED_TOO_LARGE = "parsed_too_large"
    ACCESS_BLOCKED = "access_blocked"
    PROXY = "proxy"
    TOO_DEEP = "too_deep"
    TOO_MANY_LINKS = "too_many_links"
    BAD_ENCODING = "bad_encoding"
    DAMAGED_FILE = "damaged_file"
    LOCKED_FILE = "locked_file"
    FILE_TOO_LONG = "file_too_long"
    PARSE_ERROR = "parse_error"
    PARSE_TIMEOUT = "parse_timeout"
    RENDER_ERROR = "render_error"
    RENDER_TIMEOUT = "render_timeout"
    STORE_ERROR = "store_error"
    UNDELIVERABLE = "undeliverable"
    DOMAIN_DOWN = "domain_down"
    LOGGED_OUT = "logged_out"
    LOGIN_FAILED = "login_failed"  # the URL was not requested, and the crawl is paused
    PARSER_UNAVAILABLE = "parser_unavailable"  # the URL returns to the queue, and the crawl is paused


class PageError(Exception):
    def __init__(self, code: ErrorCode, detail: str) -> None:
        super().__init__(detail)
        self.code = code


class Links(Struct, array_like=True, gc=False):
    """A page's links in document order, as parallel lists."""

    targets: list[str] = []
    kinds: str = ""
    anchors: list[str | None] = []
    rels: list[str | None] = []
    fragments: list[str | None] = []
    placements: str | None = None  # a letter for each; see `parsing.audit.placements`


class Anchor(NamedTuple):
    """A heading or a reference entry of a page's Markdown, and the #fragment that leads to it."""

    text: str
    id: str | None
    entry_length: int | None = None  # of a reference entry's Markdown, including its definition


class Document(Struct, gc=False):
    """The data extracted from an HTML page or a file."""

    title: str | None
    description: str | None
    h1: str | None
    language: str | None
    canonical: str | None
    charset: str | None
    text: str
    word_count: int
    content_hash: bytes
    links: Links
    main_start: int = 0  # the offset in `text` of the part that the page marks as its main content
    main_length: int = 0
    title_count: int = 0
    description_count: int = 0
    h1_count: int = 0
    element_ids: list[str] = []
    headings: list[str] = []  # such as "h2: Delivery"
    json_ld: str | None = None  # this and the next two are JSON
    open_graph: str | None = None
    extracted: str | None = None
    json_ld_error: str | None = None
    main_text: str | None = None
    action_links: list[str] = []  # the targets of links that the markup marks as actions
    certain_actions: list[str] = []  # URLs that the page links to only with POST, PUT, PATCH or DELETE
    facts: str | None = None  # JSON; see `parsing.audit.facts`
    items: str | None = None  # JSON: a list for each kind
    heading_ids: str | None = None  # JSON: the `Anchor`s of `main_text`
    fingerprints: str | None = None  # JSON, for finding boilerplate; None if --content-selector chose the content
    file_kind: str | None = None  # None for HTML
    microdata: str | None = None  # JSON: its microdata and RDFa, in the form of JSON-LD
    item_fields: str | None = None  # JSON: the fields of the parser's items; see `items.field_types`
    parser_hash: str | None = None  # of the user's code, if it ran without an error and the page may be reused


class ContentOptions(Struct, frozen=True):
    """The crawl options that choose the main content, and what its Markdown keeps."""

    content_selector: tuple[str, ...] = ()
    drop_selector: tuple[str, ...] = ()
    keep_images: bool = False
    drop_link_targets: bool = False


class ParseOptions(Struct, frozen=True):
    """The crawl options that affect parsing."""

    stripped_parameters: tuple[str, ...] = ()
    extract: tuple[str, ...] = ()
    main_text: bool = False
    render: str | None = None
    hash_routes: bool = False
    rules: str | None = None
    download: tuple[str, ...] = ()
    parser: str | None = None
    parser_hash: str | None = None
    drops_responses: bool = False  # `Result.response` is there only to give the parser every header.
    click: str | None = None
    contains: tuple[str, ...] = ()
    staging: bool = False
    content: ContentOptions = ContentOptions()


class Cached(Struct, gc=False):
    """An earlier crawl's copy of the same URL."""

    url_id: int
    is_fresh: bool
    etag: str | None
    last_modified: str | None
    content_hash: bytes | None
    headers: dict[str, list[str]] | None


class KeptResponse(Struct, gc=False):
    """A response to archive. Each body is a pair: the hash of its content, and the compressed content."""

    headers: list[tuple[str, str]]
    body: tuple[bytes, bytes] | None = None
    rendered: tuple[bytes, bytes] | None = None


class SitemapDetails(Struct, array_like=True, gc=False):
    """The optional fields of a sitemap entry."""

    lastmod: str | None
    alternates: list[tuple[str, str]]  # each an hreflang code and a URL


class Sitemap(Struct, gc=False):
    pages: list[str] = []
    sitemaps: list[str] = []
    damage: str | None = None  # the XML error that stopped parsing early
    details: dict[str, SitemapDetails] = {}  # by page
    errors: list[str] = []  # the ways in which it breaks the protocol


class Job(Struct, omit_defaults=True, gc=False):
    """One leased URL."""

    url_id: int
    url: str
    role: Role = "page"
    is_seed: bool = False
    is_retry: bool = False
    crawl_id: int = 0
    lease_id: int = 0
    is_probe: bool = False
    cached: Cached | None = None
    redeliveries: int = 0


class Result(Struct, omit_defaults=True, gc=False):
    """The outcome of a job. The fetch stage fills in the first group of fields, and the parse stage the second."""

    job: Job
    sent_at: float | None = None  # None if the job is returned without a request
    seconds: float = 0
    status: int | None = None
    content_type: str | None = None
    size: int | None = None
    downloaded: int = 0
    error: ErrorCode | None = None
    detail: str | None = None
    headers: dict[str, list[str]] = {}
    body: bytes | None = None
    max_bytes: int = 0
    is_reused: bool = False  # the job's cached page is used instead of a new copy
    response: KeptResponse | None = None
    needs_rendering: bool = False
    is_rendered: bool = False
    is_empty_shell: bool = False  # it needs rendering, and the crawl does not render
    is_incomplete: bool = False  # --click or --wait-for stopped early, and `detail` says why
    has_cookies: bool = False
    cookies: Any = None  # for rendering: the domain's cookies after this response, encrypted if there is a key
    loses_cookies: bool = False  # a seed redirects to an origin that is not sent its cookies
    domain_is_serving: bool = False
    traits: int | None = None  # the sum of its `Trait`s
    certificate_starts: float | None = None  # this and the next are set if it opened a TLS connection
    certificate_ends: float | None = None
    retry_round: int = 0  # the retry round of the config whose login was used

    redirect_to: str | None = None
    directives: list[str] = []
    index_block: str | None = None  # what prevents indexing: noindex, unavailable_after, refresh or a file's canonical
    is_noindex_before_rendering: bool = False  # the server's HTML has a noindex tag
    validator: str | None = None  # a file's ETag or Last-Modified, or empty if it has neither
    document: Document | None = None
    sitemap: Sitemap | None = None
    stylesheet_links: Links | None = None
    robots: str | None = None
    has_parser_error: bool = False  # The user's parser failed on the page, and `detail` says how.

    def header(self, name: str) -> str | None:
        return values[0] if (values := self.headers.get(name)) else None

    @property
    def links(self) -> Links | None:
        """The links of the page, or the URLs that the stylesheet loads."""
        return self.document.links if self.document else self.stylesheet_links

    @property
    def response_seconds(self) -> float | None:
        """The time that the response took, or None if there was none."""
        return None if self.status is None else round(self.seconds, 4)

    @property
    def is_success(self) -> bool:
        return self.error is None and self.status is not None and 200 <= self.status < 300

    @property
    def defect(self) -> str | None:
        """The reason why a page that was fetched may lack content, items or links."""
        if self.has_parser_error:
            return PARSER_ERROR
        return EMPTY_SHELL if self.is_empty_shell else INCOMPLETE if self.is_incomplete else None

    @property
    def outcome(self) -> str:
        """The error code, the HTTP status, `cached`, or `returned` for a URL that goes back to the queue unrequested."""
        return str(self.error or self.status or ("cached" if self.is_reused else "returned"))

    def fail(self, code: ErrorCode, detail: str) -> None:
        """Records a failure, and discards everything that was read."""
        self.error, self.detail = code, storable(detail)[:300]
        self.body = self.document = self.sitemap = self.robots = self.redirect_to = self.response = None
        self.index_block = self.validator = self.stylesheet_links = None
        self.is_reused = self.needs_rendering = False


class Batch(Struct):
    """Results from one crawl that pass through a Celery chain together."""

    options: ParseOptions
    results: list[Result]


def count_outcomes(results: Iterable[Result]) -> dict[str, int]:
    return dict(Counter(result.outcome for result in results))


def storable(text: str) -> str:
    """Replaces NUL and lone surrogates, which Postgres text cannot hold."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\x00", "\ufffd")
