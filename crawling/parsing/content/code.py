"""Reads code blocks from the markup of syntax highlighters and editors."""

import re
from collections import defaultdict

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlyard.crawling.parsing.tree import has_ancestor, is_same

_LINES = ":is(div, li, p, tr, .line, .token-line, .code-line, span[data-line])"
# The <div>s in the first of these elements are lines of code. Those in the second are if their text looks like code.
_CODE_BLOCK = """:is(code, .code, .code-block, .codeblock, .hljs, div[class^=language-], [style]:is([style*=monospace i],
                     [style*='white-space:pre;'], [style*='white-space: pre;'], [style$=':pre'], [style$=': pre']))"""
_MAYBE_CODE_BLOCK = "div:is(.highlight, .font-mono, .whitespace-pre)"
_LOOKS_LIKE_CODE = re.compile(r"[={};_]|\w\(")
_LINE_NAME = re.compile(r"(?:^|[\s_-])line\d*(?!\S)", re.I)
_CODE_NAME = re.compile(
    r"syntax|highlight(?!s)|crayon|hljs|prism|monaco|(?<!\S)(?:code|blob-code|language-|cm-|ace_)", re.I
)
_NOT_IN_A_LINE = "p, h1, h2, h3, h4, ul, ol, table, img"
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush: ?|sourceCode )([\w+#-]{1,30})")
_NO_LANGUAGE = {"default", "none", "plain", "plaintext", "undefined", "wrapper", "container", "wrap"}


def gather_code_lines(body: LexborNode) -> None:
    """Puts code that has an element for each line, but no <pre> around them, into a <pre>."""
    named = [node for node in body.css("[class*=line]:is(div, td, pre)") if _is_named_as_line(node)]
    blocks = defaultdict[LexborNode, list[LexborNode]](list)
    for line in named:
        blocks[_container_of(line)].append(line)
    likely = [node for node in body.css(_MAYBE_CODE_BLOCK) if _LOOKS_LIKE_CODE.search(node.text())]
    for container in body.css(_CODE_BLOCK) + likely:
        has_lines = any(child.tag == "div" for child in container.iter())
        if has_lines and container.tag != "body" and not container.css_first("pre"):
            blocks.setdefault(container, list(container.iter()))
    for container, lines in blocks.items():
        is_code = len(lines) > 1 and not any(line.css_first(_NOT_IN_A_LINE) for line in lines)
        if is_code and not has_ancestor(lines[0], ("pre",)):
            _wrap_in_pre(container, lines)


def _is_named_as_line(node: LexborNode) -> bool:
    """Checks whether an element's class calls it a line, and it or a close ancestor has the class of a highlighter."""
    if not _LINE_NAME.search(node.attrs.get("class") or ""):
        return False
    return any(_CODE_NAME.search(each.attrs.get("class") or "") for each in _close_ancestors(node, 5))


def _close_ancestors(node: LexborNode, count: int) -> list[LexborNode]:
    """Lists an element and its nearest ancestors inside the page's content."""
    nodes = [node]
    while len(nodes) < count and (parent := nodes[-1].parent) and parent.tag not in ("body", "main", "article"):
        nodes.append(parent)
    return nodes


def _container_of(line: LexborNode) -> LexborNode:
    """Returns the element that holds all the lines. A line may share a row with its number."""
    row = line.parent
    assert row is not None
    twins = (
        child for child in row.iter() if not is_same(child, line) and _LINE_NAME.search(child.attrs.get("class") or "")
    )
    return row if next(twins, None) or row.parent is None else row.parent


def _wrap_in_pre(container: LexborNode, lines: list[LexborNode]) -> None:
    template = LexborHTMLParser("<pre>" + "<div></div>" * len(lines)).css_first("pre")
    assert template is not None
    container.insert_child(template)
    pre = container.last_child
    assert pre is not None
    for line, new_line in zip(lines, list(pre.iter()), strict=True):
        row = line if is_same(line.parent, container) else line.parent or line
        for child in list(line.iter(include_text=True)):
            new_line.insert_child(child, move=True)
        row.decompose()
    if container.tag == "code":
        pre.attrs["class"] = container.attrs.get("class") or ""
        container.unwrap()


def _lines_of(pre: LexborNode) -> set[int]:
    """Returns the ids of a code block's lines. The largest group of siblings are lines, even if they have parts."""
    siblings = defaultdict[int, list[LexborNode]](list)
    for node in pre.css(_LINES):
        if node.parent is not None and not is_same(node, pre):
            siblings[node.parent.mem_id].append(node)
    rows = max(siblings.values(), key=len, default=[])
    parts = {part.mem_id for row in rows for part in row.css(_LINES)} if len(rows) > 1 else set()
    innermost = {node.mem_id for group in siblings.values() for node in group if len(node.css(_LINES)) == 1}
    return innermost - parts | parts.intersection(row.mem_id for row in rows)


def code_of(pre: LexborNode) -> str:
    """Returns a code block's text. Syntax highlighters may separate lines with <br> or wrap each in an element."""
    lines = _lines_of(pre)
    if not lines and not pre.css_first("br"):
        return pre.text()
    pieces, is_line_open = [], False
    for node in pre.traverse(include_text=True):
        if node.mem_id in lines:
            pieces.append("\n" if is_line_open else "")
            is_line_open = True
        elif text := "\n" if node.tag == "br" else node.text_content if node.tag == "-text" else None:
            pieces.append(text)
            is_line_open = not text.endswith("\n")
    return "".join(pieces).replace("\xa0", " ")  # Such markup indents with no-break spaces.


def language_of(pre: LexborNode) -> str:
    """Returns the language declared on a code block, its <code> or a close ancestor, or an empty string."""
    for node in [pre.css_first("code") or pre, *_close_ancestors(pre, 7)]:
        attributes = node.attributes
        named = attributes.get("data-language") or attributes.get("data-lang") or ""
        found = _LANGUAGE.search(f"language-{named}" if named else attributes.get("class") or "")
        if found and found[1].lower() not in _NO_LANGUAGE:
            return found[1].lower() if len(node.css("pre")) <= 1 else ""
    return ""
