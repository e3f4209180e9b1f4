"""Checks of server settings: TLS, security headers and compression."""

from crawlyard.crawling.http.traits import Trait
from crawlyard.reports.audit.check import About, ErrorCheck, Need, NoticeCheck, WarningCheck

# The hosts with pages that meet a condition and lack a trait.
_LACKING = """SELECT min(id), 'missing on ' || count(*) || ' of this site''s pages', count(*) FROM audited_pages
              WHERE is_html AND {condition} AND traits & {trait} = 0 GROUP BY host"""
# The hosts whose last seen certificate meets a condition on `days`, the time until it expires.
_CERTIFICATES = """
    SELECT min(id), 'valid until ' || to_char(min(ends) AT TIME ZONE 'UTC', 'YYYY-MM-DD'), count(*) FROM audited_pages JOIN (
        SELECT DISTINCT ON (1) split_part(url, '/', 3) AS host, certificate_ends AS ends,
               extract(epoch FROM certificate_ends - fetched_at) / 86400 AS days
        FROM urls WHERE crawl_id = %(crawl)s AND certificate_ends IS NOT NULL ORDER BY 1, fetched_at DESC) seen
    USING (host) WHERE is_https AND {} GROUP BY host"""

CHECKS = (
    # Without --insecure, the requests to such a site fail.
    ErrorCheck(
        name="certificate_expired",
        title="Expired TLS certificate",
        why="Browsers show a security warning instead of the site.",
        fix="Renew the certificate.",
        query=_CERTIFICATES.format("days < 0"),
        about=About.SITE,
        needs=(Need.HTTPS, Need.SERVER, Need.RECENT),
    ),
    WarningCheck(
        name="certificate_expiring",
        title="TLS certificate expires within {certificate_min_days} days of the crawl",
        why="Once it expires, browsers show a security warning instead of the site.",
        fix="Renew the certificate, and check that renewal is automatic.",
        query=_CERTIFICATES.format("days BETWEEN 0 AND %(certificate_min_days)s"),
        about=About.SITE,
        needs=(Need.HTTPS, Need.SERVER, Need.RECENT),
    ),
    WarningCheck(
        name="certificate_chain_incomplete",
        title="Incomplete TLS certificate chain",
        why="Browsers download the missing intermediate certificate, but many other clients refuse to connect.",
        fix="Configure the server with the full chain, such as fullchain.pem, instead of only its own certificate.",
        query=f"""SELECT min(id), 'the server omits an intermediate certificate', count(*) FROM audited_pages
                  WHERE traits & {Trait.INCOMPLETE_CHAIN} > 0 GROUP BY host""",
        about=About.SITE,
        needs=(Need.HTTPS, Need.SERVER, Need.RECENT, Need.VERIFIED),
    ),
    # IP addresses and private top-level domains are excluded.
    WarningCheck(
        name="https_unused",
        title="Site does not use HTTPS",
        why="Browsers mark HTTP pages as not secure, and the pages can be altered in transit.",
        fix="Install a TLS certificate, and redirect to HTTPS.",
        query=r"""SELECT min(id), NULL, count(*) FROM audited_pages WHERE is_html AND url_host(url) ~ '\.[a-z][^.]*$'
                  AND url_host(url) !~ '\.(test|local|localhost|internal|lan)$'
                  GROUP BY url_host(url) HAVING NOT bool_or(is_https)""",
        about=About.SITE,
        needs=(Need.HTML,),
    ),
    WarningCheck(
        name="form_insecure",
        title="Insecure form URL",
        why="The form submits data over unencrypted HTTP, and browsers warn visitors.",
        fix="Use an HTTPS URL in the form's action.",
        query="SELECT id, facts ->> 'insecure_form' FROM audited_pages WHERE is_https AND facts ? 'insecure_form'",
        needs=(Need.HTTPS, Need.RECENT),
    ),
    NoticeCheck(
        name="html_uncompressed",
        title="Uncompressed HTML",
        why="Uncompressed pages take longer to download.",
        fix="Enable gzip or Brotli on the server.",
        query=_LACKING.format(condition="size >= 2000", trait=Trait.COMPRESSED),
        about=About.SITE,
        needs=(Need.HTML, Need.SERVER, Need.RECENT),
    ),
    NoticeCheck(
        name="hsts_missing",
        title="Missing HSTS header",
        why="A visitor who types the domain may first connect over unencrypted HTTP.",
        fix="Once the whole site works over HTTPS, send Strict-Transport-Security with a max-age of one year.",
        query=_LACKING.format(condition="is_https", trait=Trait.HSTS),
        about=About.SITE,
        needs=(Need.HTTPS, Need.SERVER, Need.RECENT),
    ),
    NoticeCheck(
        name="csp_missing",
        title="Missing Content-Security-Policy header",
        why="Unless a meta tag sets a policy, nothing limits what an injected script can do.",
        fix="Send the header. Test the policy first with Content-Security-Policy-Report-Only.",
        query=_LACKING.format(condition="true", trait=Trait.CONTENT_SECURITY_POLICY),
        about=About.SITE,
        needs=(Need.HTML, Need.SERVER, Need.RECENT),
    ),
    NoticeCheck(
        name="nosniff_missing",
        title="Missing X-Content-Type-Options header",
        why="Browsers may guess a file's type, and run it as a script.",
        fix="Send X-Content-Type-Options: nosniff.",
        query=_LACKING.format(condition="true", trait=Trait.NOSNIFF),
        about=About.SITE,
        needs=(Need.HTML, Need.SERVER, Need.RECENT),
    ),
    NoticeCheck(
        name="framing_unlimited",
        title="Missing clickjacking protection",
        why="Another site can load these pages in a hidden frame, and trick visitors into clicking.",
        fix="Send a Content-Security-Policy with frame-ancestors, or X-Frame-Options.",
        query=_LACKING.format(condition="true", trait=Trait.FRAMING_LIMITED),
        about=About.SITE,
        needs=(Need.HTML, Need.SERVER, Need.RECENT),
    ),
)
