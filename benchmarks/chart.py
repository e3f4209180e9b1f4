"""The README's chart."""

from html import escape


def bar_chart(title: str, values: dict[str, float]) -> str:
    parts = [f'<text x="16" y="28" font-weight="600">{escape(title)}</text>']
    for row, (name, value) in enumerate(sorted(values.items(), key=lambda pair: -pair[1])):
        top, width = 44 + 30 * row, 400 * value / max(values.values())
        colour = "#0f766e" if name == "crawlyard" else "#a8b1bb"
        parts.append(f'<text x="140" y="{top + 16}" text-anchor="end">{escape(name)}</text>')
        parts.append(f'<rect x="150" y="{top}" width="{width:.0f}" height="22" rx="3" fill="{colour}"/>')
        parts.append(f'<text x="{158 + width:.0f}" y="{top + 16}">{value:,.0f}</text>')
    size = f'width="620" height="{52 + 30 * len(values)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="#1f2933">'
    return "\n".join([opening, f'<rect {size} rx="6" fill="#fff"/>', *parts, "</svg>\n"])
