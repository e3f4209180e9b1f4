"""Pages that give the audit no error and no warning."""

import random
import string

from tests.support.site import Reply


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
