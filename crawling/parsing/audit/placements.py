"""Determines whether each link is in a page's navigation, header, footer or content."""

from crawlyard.crawling.parsing.tree import Tree, has_ancestor

# A link's placement is stored as one letter. Only `<a>` elements have a placement.
CONTENT, NOWHERE = "c", "-"
_LANDMARKS = {"h": ("header", "banner"), "f": ("footer", "contentinfo"), "n": ("nav", "navigation")}  # tag and role
_SECTIONS = ("article", "main", "section", "aside")  # a header or footer in one of these is part of the content
_MAX_LANDMARKS = 100  # of each kind; nested ones cost quadratic time


def placements_of_anchors(tree: Tree) -> dict[int, str]:
    """Maps the `mem_id` of each `<a>` in a header, footer or navigation to `h`, `f` or `n`. If nested, `n` wins."""
    placements: dict[int, str] = {}
    for letter, (tag, role) in _LANDMARKS.items():
        tagged = [node for node in tree.tags(tag)[:_MAX_LANDMARKS] if tag == "nav" or not has_ancestor(node, _SECTIONS)]
        for landmark in tagged + [node for node in tree.with_role(role)[:_MAX_LANDMARKS] if node.tag != tag]:
            placements.update({node.mem_id: letter for node in landmark.css("a")})
    return placements
