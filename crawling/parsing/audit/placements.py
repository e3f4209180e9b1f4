"""Tells where on a page each link stands: in its navigation, header, footer or content."""

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.tree import Tree

# One letter stands for each link's placement. Only `<a>` has one.
CONTENT, NOWHERE = "c", "-"
_LANDMARKS = {"h": ("header", "banner"), "f": ("footer", "contentinfo"), "n": ("nav", "navigation")}  # tag and role
_MAX_LANDMARKS = 100  # of each kind; nested ones cost quadratic time


def placements_of_anchors(tree: Tree) -> dict[int, str]:
    """Map the `mem_id` of each `<a>` outside the content to its letter. A menu in a header or footer is navigation."""
    placements: dict[int, str] = {}
    for letter, (tag, role) in _LANDMARKS.items():
        tagged = [node for node in tree.tags(tag)[:_MAX_LANDMARKS] if tag == "nav" or not _is_in_content(node)]
        for landmark in tagged + [node for node in tree.with_role(role)[:_MAX_LANDMARKS] if node.tag != tag]:
            placements.update({node.mem_id: letter for node in landmark.css("a")})
    return placements


def _is_in_content(node: LexborNode) -> bool:
    """Tell whether a header or footer is that of an article, not of the page."""
    parent = node.parent
    while parent is not None and parent.tag not in ("article", "main", "section", "aside"):
        parent = parent.parent
    return parent is not None
