"""Scrapes a shop: its paginated listing, the page of each product, and the reviews from its JSON API.

crawlyard crawl https://shop.example/products --parser shop_scraper.py:product --parser-links-only
crawlyard items --kind product --output products.csv
crawlyard items --kind review --output reviews.parquet
"""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal

from crawlyard.api import Response


def product(response: Response) -> Iterator[object]:
    if "/api/reviews" in response.url:
        yield from reviews(response)
    elif details := response.html.css_first("main[data-sku]"):
        sku = details.attributes["data-sku"]
        yield {
            "sku": sku,
            "name": details.css_first("h1").text(strip=True),
            "price": Decimal(details.css_first(".price").text().strip("$ ").replace(",", "")),
            "tags": [tag.text(strip=True) for tag in details.css(".tag")],
        }
        yield response.follow(f"/api/reviews?sku={sku}&page=1")
    else:
        for link in response.html.css(".product a, a[rel=next]"):
            yield response.follow(link)


def reviews(response: Response) -> Iterator[object]:
    page = response.json()
    for each in page["reviews"]:
        yield "review", {"sku": page["sku"], "stars": each["stars"], "day": date.fromisoformat(each["date"])}
    if page["next"]:
        yield response.follow(page["next"])
