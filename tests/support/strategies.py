"""Generates troublesome markup and URLs for property tests."""

from hypothesis import strategies as st

PIECES = [
    "<a href='", "'>", "</a>", "<title>", "<base href=", "<meta charset=", "utf-16", "shift_jis", ">", "\x00", "&#0;", "&#xD800;",
    "<main>", "<h1>", "<footer>",
    "<p id='", "<img srcset='", "<script type=application/ld+json>", '"\\u0000"', "</script>", "#%00",
    "<meta property=og:x content='", "<meta name=robots content='", "<template>", "<svg>", "<frameset>",
    "<table>", " hidden ",
    "<urlset><url><loc>", "</loc></url>", "http://", "//", "?", "%", "..", "\\", "@", ":", "[", ";jsessionid=1", "utm_a=1&", "é",
]  # fmt: skip

texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join)
