"""The pages of the sample site: a small garden shop with a few typical SEO issues."""

import json
from dataclasses import dataclass, field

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
_OFFERS = """<!doctype html><html lang="en"><title>Offers | Sample Seed Shop</title><div id="root"></div><script>
const left = ["Basil", "Kale", "Poppy", "Sage", "Leek", "Aster"];
root.innerHTML = '<h1>Offers of the week</h1><ul id="list"></ul><button id="more">Load more</button>';
more.onclick = () => {
  for (const name of left.splice(0, 2)) list.innerHTML += `<li class="offer">${name}</li>`;
  more.hidden = !left.length;
};
more.onclick();
</script></html>"""
_LOGIN_FORM = """<form method="post" action="/login">
<input name="user"> <input name="password" type="password"> <button>Log in</button></form>"""


@dataclass(frozen=True)
class Reply:
    body: str = ""
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: dict[str, str] = field(default_factory=dict)


def redirect(path: str, status: int = 301) -> Reply:
    return Reply(status=status, headers={"Location": path})


def _page(title: str, body: str, description: str | None = None, *, head: str = "", main: str = "<main>") -> Reply:
    menu = " ".join(f'<a href="/{group}/">{group.title()}</a>' for group in PLANTS)
    meta = f'<meta name="description" content="{description}">' if description else ""
    return Reply(f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>{title} | Sample Seed Shop</title>
<meta name="viewport" content="width=device-width">{meta}{head}
<nav><a href="/">Home</a> {menu} <a href="/basket">Basket</a></nav>{main}<h1>{title}</h1>{body}</main></html>""")


def _advice(subject: str, start: int, count: int = 5) -> str:
    return "".join(f"<p>{_ADVICE[(start + step) % len(_ADVICE)].format(subject)}</p>" for step in range(count))


def _product(plant: str, number: int, price: str, *, has_markup: bool) -> Reply:
    offer = {"@type": "Offer", "price": price, "priceCurrency": "USD"}
    markup = json.dumps({"@context": "https://schema.org", "@type": "Product", "name": plant.title(), "offers": offer})
    return _page(
        f"{plant.title()} seeds",
        f"""<p>A packet costs <span class="price">${price}</span>.</p>
<h2>Sowing</h2>{_advice(plant, number, 2)}<h2>Care</h2>{_advice(plant, number + 2, 3)}
<p>We pack every order by hand, and post it within two working days.</p>""",
        f"When to sow {plant}, where it grows best, and how to look after it.",
        head=f'<script type="application/ld+json">{markup}</script>' if has_markup else "",
        main=f'<main data-sku="{plant}">',
    )


def _reviews(plant: str, number: int) -> Reply:
    reviews = [{"stars": 5 - (number + day) % 3, "date": f"2026-05-{day + 10}"} for day in range(2)]
    return Reply(json.dumps({"sku": plant, "reviews": reviews, "next": None}), content_type="application/json")


def _catalogue(*, is_changed: bool) -> dict[str, Reply]:
    """Returns the listings, the products and the API of their reviews."""
    site = {}
    for group, plants in PLANTS.items():
        listing = ""
        for number, plant in enumerate([*plants, "fennel"] if is_changed and group == "herbs" else plants):
            price = "2.95" if is_changed and plant == "basil" else f"{2.5 + number / 4:.2f}"
            listing += f'<li class="product"><a href="{plant}">{plant.title()}</a> <i>${price}</i>'
            site[f"/{group}/{plant}"] = _product(plant, number, price, has_markup=not (is_changed and plant == "mint"))
            site[f"/api/reviews?sku={plant}&page=1"] = _reviews(plant, number)
        about = f"All the {group} that we sell as seed, and how to grow each of them."
        site[f"/{group}/"] = _page(f"Growing {group}", f"{_advice(group, len(group))}<ul>{listing}</ul>", about)
    if is_changed:
        del site["/herbs/dill"]  # The listing still links to it.
    return site


def _members_area() -> dict[str, Reply]:
    menu = '<p><a href="/members/orders">Orders</a> <a href="/members/club">Seed club</a> <a href="/logout">Log out</a>'
    return {
        "/login": _page("Log in", _LOGIN_FORM),
        "/members/": _page("Your account", menu),
        "/members/orders": _page("Your orders", f'{menu}<p>Order 17 <a href="/members/orders/17/delete">Delete</a>'),
        "/members/club": _page("Seed club", menu + _advice("saffron", 1)),
    }


def shop(origin: str, growers_url: str | None, *, is_changed: bool) -> dict[str, Reply]:
    """Returns the shop's pages by their paths. No link leads to the members' area, the API or the offers."""
    links = '<a href="/spring-sale">Spring sale</a> <a href="/catalogue">Catalogue</a> <a href="/stock">Stock</a>'
    about = "Seeds of herbs, vegetables and flowers, with advice."
    growers = f'<a href="{growers_url}">Our growers</a>' if growers_url else ""
    gifts = _page("Gift cards", _advice("a gift", 2), "A gift card lets a gardener choose any seeds from the shop.")
    listed = _catalogue(is_changed=is_changed) | {
        "/": _page("Seeds for every garden", f"{_advice('seed', 0)}<p>{links}</p>", about),
        "/stock": _page("What is in stock", f'{_advice("stock", 3)}<img src="/shelves.png"> {growers}'),
        "/gift-cards": gifts,
        "/vouchers": gifts,
    }
    entries = "".join(f"<url><loc>{origin}{path}</loc></url>" for path in listed if not path.startswith("/api/"))
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    robots = f"User-agent: *\nDisallow: /basket\n\nSitemap: {origin}/sitemap.xml\n"
    others = {
        "/robots.txt": Reply(robots, content_type="text/plain"),
        "/sitemap.xml": Reply(sitemap, content_type="application/xml"),
        "/catalogue": redirect("/herbs/"),
        "/shop/basil.html": redirect("/herbs/basil"),
        "/shop/kale.html": redirect("/vegetables/kale", 302),
        "/shop/sage.html": redirect("/"),
        "/offers": Reply(_OFFERS),
    }
    return listed | _members_area() | others
