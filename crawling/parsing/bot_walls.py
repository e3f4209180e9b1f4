"""Recognizes the challenge and block pages that bot protection services return instead of the requested page."""

import re

from crawlyard.crawling.policy.retries import ResponseClass, classify
from crawlyard.crawling.records import BOT_WALL_HEADERS, Document, Result

MAX_WORDS = 150  # ordinary pages load the same vendors' scripts, and articles quote their messages
_SIGNATURES = {
    "Imperva": rb"Incapsula incident ID|<iframe[^>]{0,200}/_Incapsula_Resource|<title>\s*Pardon Our Interruption",
    "Cloudflare": rb"window\._cf_chl_opt|cf-browser-verification|<title>Attention Required! \| Cloudflare",
    "DataDome": rb"(?:geo|ct)\.captcha-delivery\.com",
    "HUMAN": rb"""id=["']px-captcha["']""",
    "Akamai": rb"sec-if-cpt-container|/_sec/verify\?provider=|[?&]bm-verify="
    rb"|(?s:<(?i:title)>Access Denied</.{0,1000}?Reference(?: #|&#32;&#35;)\d)",
    "AWS WAF": rb"window\.gokuProps|AwsWafIntegration\.(?:checkForceRefresh|saveReferrer)",
    "Sucuri": rb"sucuri_cloudproxy_js",
    "SiteGround": rb"/\.well-known/(?:sg)?captcha/",
    "DDoS-Guard": rb"<title>DDoS-Guard</title>",
    "F5": rb"The requested URL was rejected\. Please consult|Please enable JavaScript to view the page content\.<br"
    rb"""|window\["bobcmn"\]""",
    "Radware": rb"<title>Radware (?:Bot Manager|Captcha Page)",
    "Anubis": rb"""id=["']anubis_challenge["']""",
    "Imunify360": rb"""id=["']wsidchk-form["']""",
    "Vercel": rb"<title>Vercel Security Checkpoint",
    "Fastly": rb"""["']/_fs-ch-\w+/(?:assets/|script\.js)""",
    "Azure WAF": rb"/\.azwaf/(?:jsc|captcha)/",
    "Reblaze": rb"window\.rbzns\b",
    "Amazon": rb"""action=["']/errors(?:_page)?/validateCaptcha""",
    "nginx testcookie": rb"slowAES\.decrypt\(",
}
# Ordinary pages load these scripts too, so they count only on a page that has nothing else.
_SIGNATURES_OF_BLANK_PAGES = {"Imperva": b"/_Incapsula_Resource", "Kasada": b"window.KPSDK", "AWS WAF": b".awswaf.com/"}
# The titles of challenges, whoever the vendor is.
_TITLE = re.compile(
    r"(just a moment|one moment,? please|checking your browser.*|(bot|human) verification|client challenge|robot check"
    r"|are you (a )?(ro)?bot|(please )?verify(ing)? (that )?you(.| a)re (a )?human"
    r"|making sure you(.| a)re not a (ro)?bot)\W*",
    re.I,
)
_PATTERNS = {vendor: re.compile(pattern) for vendor, pattern in _SIGNATURES.items()}


def vendor_in_headers(result: Result) -> str | None:
    """Returns the vendor's name if a response has a header that marks it as a challenge.

    A rate limit is ignored, so that it is retried. So is robots.txt, whose failure would look like the whole site's.
    """
    vendor = next((vendor for name, vendor in BOT_WALL_HEADERS.items() if name in result.headers), None)
    return vendor if vendor and result.job.role != "robots" and classify(result) is ResponseClass.FINAL else None


def vendor_of_page(body: bytes, document: Document) -> str | None:
    """Returns the name of the bot protection vendor if this is one of its challenge or block pages."""
    links = document.links.kinds.lower().count("a")
    if document.word_count > MAX_WORDS or links > 10:
        return None
    if vendor := next((vendor for vendor, pattern in _PATTERNS.items() if pattern.search(body)), None):
        return vendor
    if not document.word_count and not document.title and len(document.links.targets) <= 1:
        return next((vendor for vendor, script in _SIGNATURES_OF_BLANK_PAGES.items() if script in body), None)
    has_a_test = b"<script" in body or b"<form" in body or "r" in document.links.kinds
    return "the site" if links <= 2 and has_a_test and _TITLE.fullmatch(document.title or "") else None
