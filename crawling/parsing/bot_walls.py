"""Recognizes the challenge and block pages that bot protection services return instead of the requested page."""

import re

from crawlyard.crawling.records import Document

MAX_WORDS = 150  # ordinary pages load the same vendors' scripts, and articles quote their messages
_SIGNATURES = {
    "Imperva": rb"Incapsula incident ID|<iframe[^>]{0,200}/_Incapsula_Resource|<title>\s*Pardon Our Interruption",
    "Cloudflare": rb"window\._cf_chl_opt|cf-browser-verification|<title>Attention Required! \| Cloudflare",
    "DataDome": rb"(?:geo|ct)\.captcha-delivery\.com",
    "HUMAN": rb"""id=["']px-captcha["']""",
    "Akamai": rb"sec-if-cpt-container|/_sec/verify\?provider=|[?&]bm-verify=",
    "AWS WAF": rb"window\.gokuProps|AwsWafIntegration\.(?:checkForceRefresh|saveReferrer)",
    "Sucuri": rb"sucuri_cloudproxy_js",
    "SiteGround": rb"/\.well-known/(?:sg)?captcha/",
    "DDoS-Guard": rb"<title>DDoS-Guard</title>",
    "F5": rb"The requested URL was rejected\. Please consult|Please enable JavaScript to view the page content\.<br",
    "Radware": rb"<title>Radware (?:Bot Manager|Captcha Page)",
    "Anubis": rb"""id=["']anubis_challenge["']""",
    "Imunify360": rb"""id=["']wsidchk-form["']""",
    "Vercel": rb"<title>Vercel Security Checkpoint",
}
_PATTERNS = {vendor: re.compile(pattern) for vendor, pattern in _SIGNATURES.items()}


def bot_protection_vendor(body: bytes, document: Document) -> str | None:
    """Returns the name of the bot protection vendor if this is one of its challenge or block pages."""
    if document.word_count > MAX_WORDS or document.links.kinds.lower().count("a") > 10:
        return None
    if not document.word_count and not document.title and b"/_Incapsula_Resource" in body:
        return "Imperva"
    return next((vendor for vendor, pattern in _PATTERNS.items() if pattern.search(body)), None)
