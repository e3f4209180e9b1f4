"""The site that `demo` crawls: a small garden shop with a few typical SEO issues."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PLANTS = {
    "herbs": ["basil", "chives", "dill", "mint", "parsley", "rosemary", "sage", "thyme"],
    "vegetables": ["beetroot", "carrot", "kale", "leek", "onion", "pea", "radish", "tomato"],
    "flowers": ["aster", "cosmos", "dahlia", "foxglove", "lupin", "marigold", "poppy", "zinnia"],
}
_ADVICE = [
    "Sow {} thinly in warm soil, and keep the bed damp until the seedlings show.",
    "Give {} a sunny place that is sheltered from the wind.",
    "In a pot, {} needs a deep tray and water on most summer days.",
    "Slugs are fond of young {}, so look under the leaves each evening.",
    "A mulch of compost in spring is all the feeding that {} asks for.",
    "Cut {} often and it will keep growing well into autumn.",
    "Seeds of {} stay good for three years in a cool, dry drawer.",
]


def _page(title: str, body: str, description: str | None = None) -> str:
    menu = " ".join(f'<a href="/{group}/">{group.title()}</a>' for group in PLANTS)
    meta = f'<meta name="description" content="{description}">' if description else ""
    return f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>{title} | Sample Seed Shop</title>{meta}
<nav><a href="/">Home</a> {menu} <a href="/basket">Basket</a></nav><main><h1>{title}</h1>{body}</main></html>"""


def _advice(subject: str, start: int) -> str:
    return "".join(f"<p>{_ADVICE[(start + step) % len(_ADVICE)].format(subject)}</p>" for step in range(5))


def pages() -> dict[str, str]:
    offers = (
        '<p><a href="/spring-sale">Spring sale</a> <a href="/catalogue">Catalogue</a> <a href="/stock">Stock</a></p>'
    )
    about = "Seeds of herbs, vegetables and flowers, with advice."
    site = {
        "/": _page("Seeds for every garden", _advice("seed", 0) + offers, about),
        "/stock": _page(
            "What is in stock",
            _advice("stock", 3) + '<img src="/shelves.png"> <a href="https://example.com/">Our growers</a>',
        ),
    }
    for group, plants in PLANTS.items():
        listing = "".join(f'<li><a href="{plant}">{plant.title()}</a>' for plant in plants)
        about = f"All the {group} that we sell as seed, and how to grow each of them."
        site[f"/{group}/"] = _page(f"Growing {group}", f"{_advice(group, len(group))}<ul>{listing}</ul>", about)
        for number, plant in enumerate(plants):
            about = f"When to sow {plant}, where it grows best, and how to look after it."
            site[f"/{group}/{plant}"] = _page(f"Growing {plant}", _advice(plant, number), about)
    return site


@contextmanager
def serving() -> Iterator[str]:
    """Serves the sample site on a free local port, and yields its URL."""
    site, asked = pages(), set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, body, kind = 200, site.get(self.path, ""), "text/html"
            if self.path == "/robots.txt":
                body, kind = "User-agent: *\nDisallow: /basket\n", "text/plain"
            elif self.path == "/catalogue":
                status = 301
            elif not body:
                status = 404
            elif self.path == "/stock" and self.path not in asked:
                status = 500  # once, to show a retry
            asked.add(self.path)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            if status == 301:
                self.send_header("Location", "/herbs/")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            """Suppresses the access log, which would mix with the crawl's progress."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
