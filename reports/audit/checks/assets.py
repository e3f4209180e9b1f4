"""Checks of images, scripts and styles."""

from crawlyard.crawling.http.traits import Trait
from crawlyard.crawling.parsing.audit.size_limit import GOOGLEBOT_MAX_BYTES
from crawlyard.reports.audit.check import About, ErrorCheck, Need, NoticeCheck, WarningCheck

# The working internal assets of the given link kinds.
_OWN = """FROM known WHERE is_own AND status = 200 AND id IN (SELECT id FROM reached WHERE letter ~ '[{}]')"""
_SERVER = "'the server of ' || split_part(url, '/', 3)"
_SIZE = "CASE WHEN size < 1e6 THEN size / 1000 || ' kB' ELSE round(size / 1e6, 1) || ' MB' END"

CHECKS = (
    ErrorCheck(
        name="broken_asset",
        title="Broken images, scripts and styles",
        why="Pages that use these files display or behave incorrectly.",
        fix="Restore the file, or correct its URL.",
        query="""SELECT id, response FROM known WHERE is_link_check AND is_broken
                 AND id IN (SELECT id FROM reached WHERE letter ~ '[ijsvo]')""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS),
    ),
    ErrorCheck(
        name="mixed_content",
        title="Mixed content",
        why="Browsers block HTTP scripts, styles and frames on HTTPS pages, and may block images.",
        fix="Load these resources over HTTPS.",
        query="""SELECT source_id, target_url, NULL, NULL FROM audited_links
                 WHERE is_https AND letter ~ '[ijsvf]' AND target_url LIKE 'http:%%'
                 AND NOT EXISTS (SELECT FROM audited_pages WHERE id = source_id AND upgrades_requests)""",
        about=About.ITEMS,
        needs=(Need.HTTPS, Need.LINKS),
    ),
    WarningCheck(
        name="image_alt_missing",
        title="Images missing alt attribute",
        why="Screen readers and search engines cannot tell what the image shows.",
        fix='Add alt text, or alt="" for a decorative image.',
        query="""SELECT source_id, target_url, NULL, NULL FROM audited_links
                 WHERE letter = 'i' AND anchor IS NULL AND rel IS NULL""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    WarningCheck(
        name="asset_wrong_type",
        title="Images, scripts and styles that return HTML",
        why="The response is usually an error page with status 200, so the file is missing.",
        fix="Restore the file or correct its URL. Return 404 for missing files.",
        query=f"""SELECT id, content_type {_OWN.format("ijso")}
                  AND is_link_check AND content_type ILIKE 'text/html%%'""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS),
    ),
    # The size may be the compressed one, and then the file is even larger.
    WarningCheck(
        name="asset_over_size_limit",
        title="Scripts and styles over Googlebot's 2 MB limit",
        why="Google reads only the first 2 MB of a file, so it may fail to render the pages that load these.",
        fix="Split the files, or remove the code that the pages do not use.",
        query=f"""SELECT id, round(size / 1e6, 1) || ' MB' FROM known WHERE status = 200 AND size > {GOOGLEBOT_MAX_BYTES}
                  AND id IN (SELECT id FROM reached WHERE letter IN ('j', 's'))""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS),
    ),
    NoticeCheck(
        name="image_alt_is_file_name",
        title="Alt text is a file name",
        why="A file name does not describe the image to screen readers or search engines.",
        fix="Describe the image, or use an empty alt for a decorative one.",
        query=r"""SELECT source_id, target_url, anchor, NULL FROM audited_links
                  WHERE letter = 'i' AND is_content AND anchor ~* '^\S+\.(jpe?g|png|gif|webp|avif|svg)$'""",
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
        is_minor=True,
    ),
    NoticeCheck(
        name="image_heavy",
        title="Images over {image_max_kilobytes:,} KB",
        why="Large images slow down the page, especially on mobile.",
        fix="Resize the images to their display size, and use WebP or AVIF.",
        query=f"""SELECT id, {_SIZE} FROM known WHERE status = 200
                 AND size > 1000::int8 * %(image_max_kilobytes)s
                 AND id IN (SELECT id FROM reached WHERE letter = 'i')""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS),
    ),
    NoticeCheck(
        name="image_unsized",
        title="Images missing size attributes",
        why="Unless CSS reserves the space, the layout shifts as the images load.",
        fix="Add width and height attributes to each <img>.",
        query="SELECT id, facts ->> 'unsized_images' FROM audited_pages WHERE is_content AND facts ? 'unsized_images'",
        needs=(Need.CONTENT, Need.RECENT),
        is_minor=True,
    ),
    NoticeCheck(
        name="asset_uncompressed",
        title="Uncompressed scripts and styles",
        why="Uncompressed files take longer to download.",
        fix="Enable gzip or Brotli for text files.",
        query=f"""SELECT id, {_SIZE} {_OWN.format("js")}
                  AND size >= 2000 AND traits & {Trait.COMPRESSED} = 0""",
        setting=_SERVER,
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS, Need.SERVER, Need.RECENT),
    ),
    NoticeCheck(
        name="asset_not_cached",
        title="Images, scripts and styles missing cache headers",
        why="Browsers may download these files again on every page.",
        fix="Send Cache-Control with a max-age, and version the file names.",
        query=f"SELECT id, NULL {_OWN.format('ijs')} AND traits & {Trait.CACHEABLE} = 0",
        setting=_SERVER,
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS, Need.SERVER, Need.RECENT),
        is_minor=True,
    ),
)
