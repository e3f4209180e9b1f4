"""Checks of redirects."""

from .check import Check

REDIRECT_LOOP = Check(
    name="redirect_loop",
    severity="error",
    title="Redirects that never end",
    why="A browser gives up and shows an error.",
    fix="Make the redirect point at a page that answers 200.",
    query="""SELECT id, 'redirects to ' || redirect_to FROM p WHERE id IN (SELECT start FROM hop WHERE is_loop)
             AND (is_linked OR is_seed OR in_sitemap)""",
    names_sources=True,
)

REDIRECT_CHAIN = Check(
    name="redirect_chain",
    severity="warning",
    title="Redirect chains",
    why="Each hop costs time, and search engines stop after a few.",
    fix="Redirect straight to the final page.",
    query="""SELECT start, max(hops) || ' hops' FROM hop JOIN p ON p.id = start
             WHERE is_linked OR is_seed OR in_sitemap GROUP BY start HAVING max(hops) > 1 AND NOT bool_or(is_loop)""",
    names_sources=True,
)

LINK_TO_REDIRECT = Check(
    name="link_to_redirect",
    severity="notice",
    title="Internal links to redirects",
    why="Each visit costs one more request.",
    fix="Link to the final page.",
    query="""SELECT id, status || ' to ' || redirect_to FROM p WHERE redirect_to IS NOT NULL AND is_linked
             AND id NOT IN (SELECT start FROM hop WHERE is_loop OR hops > 1)""",
    names_sources=True,
)
