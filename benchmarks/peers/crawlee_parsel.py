"""Crawlee's Parsel crawler, with its queue in memory and full concurrency from the start."""

import asyncio
import json

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient
from lxml_fields import fields_of
from task import OUTPUT, SEEDS, new_links


async def main() -> None:
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(min_concurrency=32, desired_concurrency=32, max_concurrency=64),
        respect_robots_txt_file=True,
        configure_logging=False,
    )
    with open(OUTPUT, "w") as output:

        @crawler.router.default_handler
        async def handle(context: ParselCrawlingContext) -> None:
            if "html" in context.http_response.headers.get("content-type", ""):
                record = fields_of(context.request.url, await context.http_response.read())
                output.write(json.dumps(record) + "\n")
                await context.add_requests(new_links(record))

        await crawler.run(SEEDS)


asyncio.run(main())
