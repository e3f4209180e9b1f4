"""Checks of what is set for a whole server: TLS, security headers and compression."""

from crawlyard.crawling.http.traits import Trait
from crawlyard.reports.audit.check import About, Check, Need

# The hosts with pages that meet a condition and lack a trait.
_LACKING = """SELECT min(id), 'on ' || count(*) || ' of its pages', count(*) FROM audited_pages
              WHERE is_html AND {condition} AND traits & {trait} = 0 GROUP BY host"""
# The hosts whose certificate had a number of days left when it was last seen.
_CERTIFICATES = """
    SELECT min(id), 'valid until ' || to_char(min(ends) AT TIME ZONE 'UTC', 'YYYY-MM-DD'), count(*) FROM audited_pages JOIN (
        SELECT DISTINCT ON (1) split_part(url, '/', 3) AS host, certificate_ends AS ends,
               extract(epoch FROM certificate_ends - fetched_at) / 86400 AS days
        FROM urls WHERE crawl_id = %(crawl)s AND certificate_ends IS NOT NULL ORDER BY 1, fetched_at DESC) seen
    USING (host) WHERE is_https AND {} GROUP BY host"""

CHECKS = (
    # Without --insecure, such a site gives no answer at all.
    Check(
        name="certificate_expired",
        severity="error",
        title="Expired certificates",
        why="Browsers show a warning in place of the site.",
        fix="Renew the certificate.",
        query=_CERTIFICATES.format("days < 0"),
        about=About.SITE,
        needs=(Need.HTTPS, Need.SERVER, Need.RECENT),
    ),
    Check(
        name="certificate_expiring",
        severity="warning",
        title="Certificates that expire within {certificate_min_days} days of the crawl",
        why="After that date, browsers show a warning in place of the site.",
        fix="Renew the certificate, and check that renewal is automatic.",
        query=_CERTIFICATES.format("days BETWEEN 0 AND %(certificate_min_days)s"),
        about=About.SITE,
        needs=(Need.HTTPS, Need.SERVER, Need.RECENT),
    ),
    # Addresses, and names that are kept for private use, are left out.
    Check(
        name="https_unused",
        severity="warning",
        title="Public sites that serve pages over HTTP",
        why="Browsers mark them as not secure, and anyone on the way can change them.",
        fix="Get a certificate, and redirect to https://.",
        query=r"""SELECT min(id), NULL, count(*) FROM audited_pages WHERE is_html AND url_host(url) ~ '\.[a-z][^.]*$'
                  AND url_host(url) !~ '\.(test|local|localhost|internal|lan)$'
                  GROUP BY url_host(url) HAVING NOT bool_or(is_https)""",
        about=About.SITE,
        needs=(Need.HTML,),
    ),
    Check(
        name="form_insecure",
        severity="warning",
        title="Forms on HTTPS pages that send over HTTP",
        why="What visitors type travels unprotected, and browsers warn them.",
        fix="Give the form an https:// action.",
        query="SELECT id, facts ->> 'insecure_form' FROM audited_pages WHERE is_https AND facts ? 'insecure_form'",
        needs=(Need.HTTPS, Need.RECENT),
    ),
    Check(
        name="html_uncompressed",
        severity="notice",
        title="Sites that send HTML without compression",
        why="Their pages take longer to load than they need to.",
        fix="Turn on gzip or Brotli.",
        query=_LACKING.format(condition="size >= 2000", trait=Trait.COMPRESSED),
        about=About.SITE,
        needs=(Need.HTML, Need.SERVER, Need.RECENT),
    ),
    Check(
        name="hsts_missing",
        severity="notice",
        title="Sites with no Strict-Transport-Security",
        why="A visitor who types the address may first connect unprotected.",
        fix="Send the header, with a max-age of a year once all works over HTTPS.",
        query=_LACKING.format(condition="is_https", trait=Trait.HSTS),
        about=About.SITE,
        needs=(Need.HTTPS, Need.SERVER, Need.RECENT),
    ),
    Check(
        name="csp_missing",
        severity="notice",
        title="Sites with no Content-Security-Policy header",
        why="Unless a meta tag sets a policy, nothing limits what an injected script can do.",
        fix="Send a policy. Content-Security-Policy-Report-Only lets you try one first.",
        query=_LACKING.format(condition="true", trait=Trait.CONTENT_SECURITY_POLICY),
        about=About.SITE,
        needs=(Need.HTML, Need.SERVER, Need.RECENT),
    ),
    Check(
        name="nosniff_missing",
        severity="notice",
        title="Sites with no X-Content-Type-Options",
        why="Browsers may run a file that was not meant as a script.",
        fix="Send X-Content-Type-Options: nosniff.",
        query=_LACKING.format(condition="true", trait=Trait.NOSNIFF),
        about=About.SITE,
        needs=(Need.HTML, Need.SERVER, Need.RECENT),
    ),
    Check(
        name="framing_unlimited",
        severity="notice",
        title="Sites that any other may frame",
        why="Another site can show them invisibly, and trick visitors into clicking.",
        fix="Send a Content-Security-Policy with frame-ancestors, or X-Frame-Options.",
        query=_LACKING.format(condition="true", trait=Trait.FRAMING_LIMITED),
        about=About.SITE,
        needs=(Need.HTML, Need.SERVER, Need.RECENT),
    ),
)
