"""Checks of images, scripts and styles."""

from crawlyard.crawling.http.traits import Trait
from crawlyard.reports.audit.check import About, Check, Need

# The site's own assets of some kinds that work.
_OWN = """FROM known WHERE is_own AND status = 200 AND id IN (SELECT id FROM reached WHERE letter ~ '[{}]')"""

CHECKS = (
    Check(
        name="broken_asset",
        severity="error",
        title="Broken images, scripts and styles",
        why="The pages that use them look or work wrongly.",
        fix="Restore the file, or correct its address.",
        query="""SELECT id, answer FROM known WHERE is_link_check AND is_broken
                 AND id IN (SELECT id FROM reached WHERE letter ~ '[ijsv]')""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS),
    ),
    Check(
        name="mixed_content",
        severity="error",
        title="HTTPS pages that load over HTTP",
        why="Browsers block such scripts, styles and frames, and may block images.",
        fix="Load them over https://.",
        query="""SELECT source_id, target_url, NULL, NULL FROM audited_links
                 WHERE is_https AND letter ~ '[ijsvf]' AND target_url LIKE 'http:%%'""",
        about=About.ITEMS,
        needs=(Need.HTTPS, Need.LINKS),
    ),
    Check(
        name="image_alt_missing",
        severity="warning",
        title="Images with no alt",
        why="Screen readers and search engines cannot tell what they show.",
        fix='Add alt text, or alt="" for decoration.',
        query="""SELECT source_id, target_url, NULL, NULL FROM audited_links
                 WHERE letter = 'i' AND anchor IS NULL AND rel IS NULL""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="asset_wrong_type",
        severity="warning",
        title="Images, scripts and styles that answer with an HTML page",
        why="It is usually an error page with status 200, so the file is in fact missing.",
        fix="Restore the file or correct its address, and answer 404 for what is missing.",
        query=f"""SELECT id, content_type {_OWN.format("ijs")}
                  AND is_link_check AND content_type ILIKE 'text/html%%'""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS),
    ),
    Check(
        name="image_alt_is_file_name",
        severity="notice",
        title="Images whose alt is a file name",
        why="A screen reader reads it out, and it says nothing about the picture.",
        fix="Describe the image, or write an empty alt for decoration.",
        query=r"""SELECT source_id, target_url, anchor, NULL FROM audited_links
                  WHERE letter = 'i' AND is_content AND anchor ~* '^\S+\.(jpe?g|png|gif|webp|avif|svg)$'""",
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
    ),
    Check(
        name="image_heavy",
        severity="notice",
        title="Images over {image_max_kilobytes:,} KB",
        why="They slow the page, most of all on phones.",
        fix="Scale them to the size shown, and save them as WebP or AVIF.",
        query="""SELECT id, size / 1000 || ' KB' FROM known WHERE status = 200
                 AND size > 1000::int8 * %(image_max_kilobytes)s
                 AND id IN (SELECT id FROM reached WHERE letter = 'i')""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS),
    ),
    Check(
        name="image_unsized",
        severity="notice",
        title="Images with no width and height",
        why="Unless a stylesheet keeps their room, the page jumps as they load.",
        fix="Give each <img> its width and height.",
        query="SELECT id, facts ->> 'unsized_images' FROM audited_pages WHERE is_content AND facts ? 'unsized_images'",
        needs=(Need.CONTENT, Need.RECENT),
    ),
    Check(
        name="asset_uncompressed",
        severity="notice",
        title="Scripts and styles sent without compression",
        why="They take longer to load than they need to.",
        fix="Turn on gzip or Brotli for text files.",
        query=f"""SELECT id, size / 1000 || ' KB' {_OWN.format("js")}
                  AND size >= 2000 AND traits & {Trait.COMPRESSED} = 0""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS, Need.SERVER, Need.RECENT),
    ),
    Check(
        name="asset_not_cached",
        severity="notice",
        title="Images, scripts and styles with no cache lifetime",
        why="Browsers may ask for them again on every page.",
        fix="Send Cache-Control with a max-age, and put a version in their names.",
        query=f"SELECT id, NULL {_OWN.format('ijs')} AND traits & {Trait.CACHEABLE} = 0",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.ASSETS, Need.SERVER, Need.RECENT),
    ),
)
