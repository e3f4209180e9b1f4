"""A site with nothing wrong, and for each check one fault to plant in it."""

import random
import string

from tests.support.site import Reply, redirect, robots


def prose(seed, words=120):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(words))


def good(name, *links, head="", body="", title=None, description=None, h1=None, text=None, home=True):
    title = f"<title>All about {name}</title>" if title is None else title
    about = f"A description of {name} that is long enough to say what the page holds."
    description = meta(about) if description is None else description
    anchors = "".join(f'<a href="{link}">to {link}</a>' for link in (*["/"] * home, *links))
    h1 = f"<h1>{name}</h1>" if h1 is None else h1
    return f"<html><head>{title}{description}{head}</head><body><main>{h1}<p>{text or prose(name)}</p>{body}</main>{anchors}"


def meta(description):
    return f'<meta name="description" content="{description}">'


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def hreflang(**urls):
    return "".join(
        f'<link rel="alternate" hreflang="{code.replace("_", "-")}" href="{url}">' for code, url in urls.items()
    )


NOINDEX = '<meta name="robots" content="noindex">'
PNG = Reply(b"\x89PNG", content_type="image/png")


def healthy_pages(outside):
    """What a careless audit would complain about."""
    both = hreflang(en_GB="/en", de="/de", x_default="/en")
    extras = f"""<img src="/logo.png" alt=""><a href="/en#part">a</a><a href="/en#top">b</a><a href="/en#/route">c</a>
        <a href="{outside}fine">d</a><a href="{outside}moved">e</a><script type="application/ld+json">{{"a": 1}}</script>
        <svg><title>An icon</title></svg><a href="/en?copy">f</a><a href="mailto:a@example.com">g</a>"""
    english = good("en", head=both + canonical("/en"), body='<p id="part">')
    return {
        "/en": english,
        "/en?copy": english,
        "/de": good("de", head=both, body=extras),
        "/guide": good("guide", title="<title>How to fix 404 not found errors</title>"),
        "/logo.png": PNG,
    }


def planted_pages(site, outside, plain_http):
    """Each path is named after the check that should report it."""
    twin = good("twin")
    shared = meta("One description that two different pages have both been given.")
    return {
        "/broken_page": Reply(status=404),
        "/server_error": Reply(status=500),
        "/no_answer": lambda _: None,
        "/redirect_loop": redirect("/_loop"),
        "/_loop": redirect("/redirect_loop"),
        "/redirect_chain": redirect("/_hop"),
        "/_hop": redirect("/"),
        "/link_to_redirect": redirect("/"),
        "/external": good("external", outside + "broken_external_link", outside + "access_blocked"),
        "/asset": good("asset", body='<img src="/broken_asset" alt="x">'),
        "/canonical_conflict": good("cc", head=canonical("/canonical_conflict") + canonical("/")),
        "/canonical_to_error": good("ce", head=canonical("/broken_page")),
        "/canonical_to_noindex": good("cn", head=canonical("/noindex")),
        "/canonical_to_redirect": good("cr", head=canonical("/link_to_redirect")),
        "/mixed_content": good("mixed", body=f'<img src="{plain_http}logo.png" alt="x">'),
        "/soft_404": good("soft", title="<title>Page not found | Shop</title>", text="Sorry."),
        "/missing_fragment": good("fragment", "/en#nowhere"),
        "/hreflang_bad_code": good("code", head=hreflang(en_UK="/hreflang_bad_code")),
        "/hreflang_no_return": good("return", head=hreflang(de="/de")),
        "/title_missing": good("tm", title=""),
        "/title_multiple": good("tt", title="<title>The first title</title><title>The second</title>"),
        "/title_too_short": good("ts", title="<title>Hi</title>"),
        "/title_too_long": good("tl", title=f"<title>{'Long ' * 20}</title>"),
        **{f"/title_duplicate{n}": good(f"td{n}", title="<title>The very same title</title>") for n in ("", "?2")},
        "/description_missing": good("dm", description=""),
        "/description_multiple": good("dd", head=meta("A second one")),
        "/description_too_short": good("ds", description=meta("Short")),
        "/description_too_long": good("dl", description=meta("Long " * 50)),
        **{f"/description_duplicate{n}": good(f"du{n}", description=shared) for n in ("", "?2")},
        "/h1_missing": good("h0", h1=""),
        "/h1_multiple": good("h2", body="<h1>Again</h1>"),
        "/image_alt_missing": good("alt", body='<img src="/logo.png">'),
        "/json_ld_invalid": good("ld", body='<script type="application/ld+json">{"a": 1,}</script>'),
        **{f"/duplicate_exact{n}": twin for n in ("", "?2")},
        **{f"/duplicate_near{n}": good(f"near{n}", text=prose("near", 300)) for n in ("", "?2")},
        "/slow_page": site.slowly(2.1, good("slow")),
        "/noindex": good("noindex", head=NOINDEX),
        "/robots_blocked": good("blocked"),
        "/thin_page": good("thin", text="Soon."),
        "/heavy_page": good("heavy", body=f"<!-- {'x' * 1_100_000} -->"),
        "/step": good("step", "/_2"),
        **{f"/_{n}": good(f"step {n}", f"/_{n + 1}" if n < 5 else "/deep_page") for n in range(2, 6)},
        "/deep_page": good("deep"),
        "/dead_end": good("end", home=False),
        "/sitemap_orphan": good("orphan"),
        "/sitemap_unlisted": good("unlisted"),
        "/sitemap_not_indexable": good("listed copy", head=canonical("/")),
    }


def publish(site, pages):
    """Adds a home page that links to the pages, robots.txt, and a sitemap of those that should be in one."""
    hidden = ("/_", "/deep_page", "/sitemap_orphan", "/logo")
    unlisted = ("/canonical_to", "/noindex", "/robots_blocked", "/sitemap_unlisted", "/en?copy")
    listed = [path for path, body in pages.items() if isinstance(body, str) or path == "/slow_page"]
    listed = ["/", *(path for path in listed if not path.startswith(unlisted))]
    sitemaps = "\nSitemap: /sitemap.xml\nSitemap: /sitemap_unreadable" * ("/sitemap_orphan" in pages)
    site.routes |= pages | {
        "/": good("home", *(path for path in pages if not path.startswith(hidden))),
        "/robots.txt": robots("User-agent: *\nDisallow: /robots_blocked" + sitemaps),
        "/sitemap.xml": Reply("\n".join(site.origin + path for path in listed), content_type="text/plain"),
    }
