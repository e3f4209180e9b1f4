"""The audit's checks, by subject. To add one, define it in its subject's module and list it in CHECKS."""

from . import content, indexing, links, metadata, redirects, responses, sitemaps
from .check import DEEP, SEVERITIES, Check, Severity

__all__ = ["CHECKS", "CHECKS_BY_NAME", "DEEP", "SEVERITIES", "Check", "Severity"]

# In the order of the report: most severe first.
CHECKS = (
    responses.BROKEN_PAGE,
    responses.SERVER_ERROR,
    responses.NO_ANSWER,
    redirects.REDIRECT_LOOP,
    links.BROKEN_EXTERNAL_LINK,
    links.BROKEN_ASSET,
    indexing.CANONICAL_CONFLICT,
    indexing.CANONICAL_TO_ERROR,
    indexing.CANONICAL_TO_NOINDEX,
    links.MIXED_CONTENT,
    metadata.TITLE_MISSING,
    responses.SOFT_404,
    links.MISSING_FRAGMENT,
    redirects.REDIRECT_CHAIN,
    indexing.CANONICAL_TO_REDIRECT,
    indexing.HREFLANG_BAD_CODE,
    indexing.HREFLANG_NO_RETURN,
    metadata.TITLE_MULTIPLE,
    metadata.TITLE_DUPLICATE,
    metadata.DESCRIPTION_MULTIPLE,
    content.H1_MISSING,
    content.IMAGE_ALT_MISSING,
    metadata.JSON_LD_INVALID,
    content.DUPLICATE_EXACT,
    content.DUPLICATE_NEAR,
    responses.SLOW_PAGE,
    sitemaps.SITEMAP_UNREADABLE,
    sitemaps.SITEMAP_ORPHAN,
    sitemaps.SITEMAP_NOT_INDEXABLE,
    redirects.LINK_TO_REDIRECT,
    indexing.NOINDEX,
    indexing.ROBOTS_BLOCKED,
    responses.ACCESS_BLOCKED,
    metadata.TITLE_TOO_SHORT,
    metadata.TITLE_TOO_LONG,
    metadata.DESCRIPTION_MISSING,
    metadata.DESCRIPTION_DUPLICATE,
    metadata.DESCRIPTION_TOO_SHORT,
    metadata.DESCRIPTION_TOO_LONG,
    content.H1_MULTIPLE,
    content.THIN_PAGE,
    responses.HEAVY_PAGE,
    links.DEEP_PAGE,
    links.DEAD_END,
    sitemaps.SITEMAP_UNLISTED,
)
CHECKS_BY_NAME = {check.name: check for check in CHECKS}
