"""The options of a crawl. Each is one field: `max_pages` is the flag `--max-pages`, a form field and a REST option."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from crawlyard.runtime.version import DEFAULT_USER_AGENT

from . import types
from .declaration import Option, option

_LARGEST = 2**31 - 1
_scope = partial(option, group="Scope")
_limit = partial(option, group="Limits", changeable="urls", metavar="N")
_speed = partial(option, group="Speed", changeable="requests", metavar="SECONDS")
_link_check = partial(option, group="Link checks")
_content = partial(option, group="Content", affects_reuse=True)
_login = partial(option, group="Login", changeable="login", is_identity=True, is_secret=True)
_connection = partial(option, group="Connection")
_notification = partial(option, group="Notifications", reaches_private=True)


# One option to a statement reads better than one argument to a line.
# fmt: off
class OptionFields(BaseModel):
    """Declares the options. `CrawlOptions` adds the checks that involve several of them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    scope: Literal["path", "host", "domain", "any"] = _scope(
        "host", "Scope", "Follow links within the start URL's folder, its host or its domain, or to any site.",
        choices={"host": "This host", "path": "This folder", "domain": "All subdomains", "any": "Any site"},
        reaches_new_hosts=True,
    )
    include: tuple[types.Regex, ...] = _scope(
        (), "Include URLs", "Crawl only the URLs that match this regular expression.",
        metavar="REGEX", example="^https://example.com/blog/", changeable="urls",
    )
    exclude: tuple[types.Regex, ...] = _scope(
        (), "Exclude URLs", "Skip the URLs that match this regular expression.",
        metavar="REGEX", example=r"\.pdf$", changeable="urls",
    )
    strip_param: tuple[types.Line, ...] = _scope(
        (), "Parameters to remove", "Remove this query parameter from URLs. * is a wildcard.",
        metavar="NAME", example="sort_*", affects_reuse=True,
    )
    sitemaps: bool = _scope(False, "Crawl sitemaps", "Also crawl the URLs in the site's XML sitemaps.", reaches_new_hosts=True)
    follow: tuple[Literal["pagination", "hreflang", "canonical"], ...] = _scope(
        (), "Also follow", "Also follow this kind of <link> tag or Link header. `pagination` means rel=next.",
        choices={"pagination": "Pagination links", "hreflang": "hreflang links", "canonical": "Canonical URLs"},
        hint="Links in <link> tags and Link headers.", affects_reuse=True, reaches_new_hosts=True,
    )
    follow_nofollow: bool = _scope(False, "Follow nofollow links", "Follow links that are marked rel=nofollow.")
    keep_params: bool = _scope(
        False, "Keep tracking parameters", "Keep well-known tracking and session parameters in URLs.", affects_reuse=True
    )
    ignore_robots: bool = _scope(
        False, "Ignore robots.txt", "Ignore robots.txt and robots meta tags. Use this only on your own site."
    )
    staging: bool = _scope(
        False, "Staging site", "Ignore the site's robots.txt, and a noindex header that it sends with all its pages.",
        affects_reuse=True,
    )
    allow_traps: bool = _scope(
        False, "Allow crawler traps", "Keep following URL patterns that look endless, such as calendars.", changeable="urls"
    )

    max_pages: int | None = _limit(None, "Maximum pages", "Request at most this many URLs.", limits={"ge": 1, "le": _LARGEST})
    depth: int | None = _limit(
        None, "Maximum depth", "Crawl pages at most this many clicks from a start URL.", limits={"ge": 0, "le": _LARGEST}
    )
    max_pages_per_domain: int | None = _limit(
        None, "Maximum pages per domain", "Request at most this many URLs from each domain.", limits={"ge": 1, "le": _LARGEST}
    )
    max_time: types.Seconds | None = _limit(
        None, "Time limit", "Stop the crawl after this long, such as 90 (seconds), 15m or 2h.",
        metavar="DURATION", hint="Stop the crawl after this long. A plain number means seconds.", example="90, 15m or 2h",
        limits={"gt": 0, "le": 1e8},
    )
    max_bytes: types.Bytes | None = _limit(
        None, "Maximum page size",
        "The largest response body to accept, after decompression. The default is 10MiB, or 64MiB for a --download file.",
        metavar="SIZE", example="500000 or 20MiB", limits={"ge": 1, "le": 200 * 1024**2},
        changeable="requests", affects_reuse=True,
    )

    delay: types.Seconds = _speed(
        0.25, "Delay between requests", "The minimum number of seconds between two requests to a domain.",
        limits={"ge": 0, "le": 86400},
    )
    connections: int = _speed(
        4, "Concurrent requests", "The maximum number of concurrent requests to a domain.",
        metavar="N", limits={"ge": 1, "le": 256},
    )
    timeout: types.Seconds = _speed(
        30, "Timeout", "The number of seconds to wait for a complete response.", limits={"gt": 0, "le": 3600}
    )
    max_retries: int = _speed(
        3, "Retries", "How many times to retry after a timeout, connection error or 5xx. A rate limit may get extra retries.",
        metavar="N", limits={"ge": 0, "le": 100},
    )
    backoff: types.Seconds = _speed(
        5, "Retry delay", "The number of seconds before the first retry. It doubles with each retry.",
        limits={"ge": 0, "le": 3600},
    )

    check_external: bool = _link_check(
        False, "Check external links", "Check the status of each link that leaves the scope, without downloading it.",
        reaches_new_hosts=True,
    )
    check_assets: bool = _link_check(
        False, "Check images, scripts and styles",
        "Check the status of each image, script, stylesheet and canonical URL, and of what the stylesheets load.",
        reaches_new_hosts=True,
    )
    no_external: bool = _link_check(
        False, "No requests to other sites", "Send requests only to the domains of the start URLs.", affects_reuse=True
    )
    no_links: bool = _link_check(
        False, "Do not store links", "Do not store links. The crawl then has no PageRank and no link findings.",
        affects_reuse=True,
    )

    render: Literal["always", "auto"] | None = _content(
        None, "Run JavaScript", "Render pages in a browser: always, or only if a page is empty without JavaScript.",
        choices={"auto": "On empty pages", "always": "Always"}, reaches_new_hosts=True,
    )
    wait_for: types.Selector | None = _content(
        None, "Wait for", "When rendering, wait until an element matches this CSS selector.",
        metavar="SELECTOR", example=".product-list",
    )
    click: types.Selector | None = _content(
        None, "Click", 'When rendering, keep clicking the element that matches this CSS selector, such as a "Load more" button.',
        metavar="SELECTOR", example="button.load-more",
    )
    max_clicks: int = _content(
        20, "Maximum clicks", "The most times that --click is repeated on one page.",
        metavar="N", hint="The most clicks on one page.", limits={"ge": 1, "le": 1000},
    )
    max_age: types.Seconds | None = _content(
        None, "Reuse pages younger than", "Reuse the pages that an earlier crawl fetched within this time, such as 12h or 7d.",
        metavar="DURATION", hint="Reuse the pages that an earlier crawl fetched within this time.", example="12h or 7d",
        limits={"gt": 0, "le": 1e9}, affects_reuse=False,
    )
    download: tuple[Literal["pdf", "docx", "markdown", "text"], ...] = _content(
        (), "Files to read", "Also download files of this type, and extract their text.",
        choices={"pdf": "PDF", "docx": "Word", "markdown": "Markdown", "text": "Text"}, hint="",
    )
    extract: types.ExtractionRules = _content(
        (), "Fields to extract",
        "Extract a field by CSS selector, as in price=.price. Use NAME[]= for all matches, and ::attr(href) for attributes.",
        metavar="NAME=SELECTOR", example="tags[]=a.tag::attr(href)",
    )
    contains: types.Searches = _content(
        (), "Text to look for",
        "Add a field that says whether a page's HTML matches a regular expression, as in analytics=G-ABC123.",
        metavar="NAME=REGEX", example="out_of_stock=(?i)sold out",
    )
    rules: types.RulesFile = _content(
        None, "Item rules", "Extract structured items, such as products, with the rules in this TOML file.",
        metavar="FILE", hint="TOML, with one table [items.NAME] for each kind of item.",
        example='[items.product]\nfields.name = "h1"\nfields.price = { css = ".price", type = "price" }',
    )
    parser: types.Parser | None = _content(
        None, "Parser",
        "Call this Python function on each page and each text response, such as JSON or XML. "
        "Give it as shop.py:product or package.module:function. It yields items, and URLs to follow.",
        metavar="FILE:FUNCTION", is_local_only=True,
    )
    parser_links_only: bool = _content(
        False, "Follow only the parser's links", "Follow only the URLs that --parser yields, instead of every link.",
        affects_reuse=False, is_local_only=True,
    )
    main_text: bool = _content(False, "Keep main content as Markdown", "Store the main content of each page as Markdown.")
    content_selector: tuple[types.Selector, ...] = _content(
        (), "Content selectors",
        "Use the elements that match this CSS selector as the main content. If none match, it is found automatically.",
        metavar="SELECTOR", example="article.post",
    )
    drop_selector: tuple[types.Selector, ...] = _content(
        (), "Selectors to drop", "Leave the elements that match this CSS selector out of the main content.",
        metavar="SELECTOR", example=".comments",
    )
    keep_images: bool = _content(False, "Keep images in Markdown", "Keep the images of the main content, by their URLs.")
    drop_link_targets: bool = _content(
        False, "Drop link targets from Markdown", "Keep only the text of each link in the main content, without its URL."
    )
    keep_bodies: bool = _content(
        False, "Keep responses", "Store the raw responses, so that they can be parsed again or exported as WARC."
    )
    hash_routes: bool = _content(
        False, "Follow #/ routes", "Treat links to #/... and #!... as separate pages. This needs --render."
    )

    login: types.LoginUrl | None = _login(
        None, "Login page", "Log in with the form at this URL. Use a read-only account.",
        metavar="URL", example="https://example.com/login", reaches_new_hosts=True,
    )
    login_field: tuple[types.FormField, ...] = _login(
        (), "Login fields", "Fill in this field of the login form.",
        metavar="NAME=VALUE", hint="The user name and the password, with the field names of the site's form.",
        example="username=reader\npassword=secret",
    )
    logged_in: types.Selector | None = _login(
        None, "Logged-in selector",
        "A CSS selector that matches only when logged in, such as a.logout. By default, seeing a login form means logged out.",
        metavar="SELECTOR", example="a.logout", is_identity=False, is_secret=False,
    )
    auth: types.UserAndPassword | None = _login(
        None, "Basic authentication", "Use HTTP Basic authentication at the origins of the start URLs.",
        metavar="USER:PASSWORD", example="reader:secret",
    )
    cookie: tuple[types.Cookie, ...] = _login(
        (), "Cookies", "Send this cookie to the origins of the start URLs.",
        metavar="NAME=VALUE", example="session=4f2a9c",
    )
    header: tuple[types.Header, ...] = _login(
        (), "Headers", "Send this header to the origins of the start URLs.",
        metavar="'NAME: VALUE'", example="Accept-Language: de",
    )
    cookie_file: types.CookieFile | None = _login(
        None, "Cookie file", "Load the cookies for the domains of the start URLs from a browser's cookies.txt.",
        metavar="FILE", example="example.com\tFALSE\t/\tTRUE\t0\tsession\t4f2a9c",
    )
    allow_unsafe: bool = _login(
        False, "Request links that look like actions",
        "Also request URLs that look like actions, such as deleting or logging out. They can change the site.",
        changeable="urls", is_identity=False, is_secret=False,
    )

    user_agent: tuple[types.Line, ...] = _connection(
        (), "User agents", f"Send this User-Agent instead of {DEFAULT_USER_AGENT}. If you give several, they are rotated.",
        metavar="TEXT", example="examplebot/1.0 (+https://example.com/bot)", affects_reuse=True,
    )
    proxy: types.ProxyUrl | None = _connection(
        None, "Proxy", "Send requests through the HTTP or SOCKS5 proxy at this URL. The default is http_proxy or https_proxy.",
        metavar="URL", example="socks5://proxy.example.com:1080", is_identity=True, is_secret=True, reaches_private=True,
    )
    resolve: tuple[types.HostAndAddress, ...] = _connection(
        (), "Host addresses", "Connect to this IP address for this host, instead of using DNS.",
        metavar="HOST:IP", example="example.com:203.0.113.7", affects_reuse=True, reaches_private=True,
    )
    ca_bundle: types.CertificateFile | None = _connection(
        None, "Certificates to trust", "Also trust the certificates in this PEM file.", metavar="FILE"
    )
    insecure: bool = _connection(False, "Do not verify certificates", "Do not verify TLS certificates.", affects_reuse=True)
    allow_private: bool = _connection(
        False, "Allow private addresses", "Allow loopback, private and link-local addresses.",
        changeable="urls", reaches_private=True,
    )

    webhook: types.WebhookUrl | None = _notification(
        None, "Webhook", "Post the crawl's status to this URL when it ends. Slack, Discord, Teams and Google Chat get a summary.",
        metavar="URL", example="https://example.com/hooks/crawl", is_secret=True,
    )
    webhook_audit: bool = _notification(
        False, "Post the audit too",
        "Add the audit's totals, and the findings that are new since the last crawl, to the webhook."
    )
    webhook_if_worse: bool = _notification(
        False, "Post only if worse", "Post the webhook only if there are new errors or warnings, or pages disappeared or broke."
    )
    on_pages: types.Line | None = _notification(
        None, "Celery task for new pages", "Send the ids of newly stored pages to this Celery task.",
        metavar="TASK", example="myapp.tasks.index_pages",
    )
    on_pages_queue: types.Line = _notification("celery", "Task queue", "The queue for the --on-pages task.", metavar="QUEUE")
    on_pages_broker: types.BrokerUrl | None = _notification(
        None, "Task broker", "The --on-pages task's broker. The default is CRAWLYARD_REDIS_URL.",
        metavar="URL", example="redis://queue.example.com:6379/1", is_secret=True,
    )

    # The fields below are set by crawlyard itself, so they have no flags.
    list_mode: bool = False
    folder: str | None = None  # the folder of a built site, which is read instead of requesting `base_url`
    base_url: str | None = None
    parser_hash: str | None = None  # of the parser's code when the crawl was started or resumed
    own_domains: tuple[str, ...] = ()  # those of the start URLs, sorted; see `policy.own_site`
    staging_hosts: tuple[str, ...] = ()  # likewise
    streams: bool = False  # whether a command writes the pages out as they arrive
    url_passwords: dict[str, str] = {}  # the USER:PASSWORD from the start URLs, by origin
    env_proxies: dict[str, str] = {}  # the proxy variables of the command that started the crawl

    # A config file sets these.
    host_limits: dict[str, dict[str, Any]] = {}  # `delay` and `connections`, by host
    host_credentials: dict[str, dict[str, Any]] = {}  # the rest of [hosts], which is stored encrypted
    audit: types.AuditSections = {}  # the sections in AUDIT_SECTIONS
    variable_names: dict[str, str] = {}  # the variable that each secret was read from, for `crawlyard config`
# fmt: on


OPTIONS: dict[str, Option] = {
    name: each
    for name, field in OptionFields.model_fields.items()
    for each in field.metadata
    if isinstance(each, Option)
}


def options_where(test: Callable[[Option], object]) -> tuple[str, ...]:
    return tuple(name for name, each in OPTIONS.items() if test(each))


FLAGS = tuple(OPTIONS)
SETTABLE = options_where(lambda each: each.changeable)
LOGIN_OPTIONS = (*options_where(lambda each: each.changeable == "login"), "url_passwords", "host_credentials")
IDENTITY = (*options_where(lambda each: each.is_identity), "url_passwords", "env_proxies", "host_credentials")
CREDENTIALS = frozenset({*IDENTITY, *options_where(lambda each: each.is_secret)})
