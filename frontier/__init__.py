"""Holds the state of running crawls: decides which URL is fetched next, and stores the results.

- Choosing URLs: `discovery`, `admission`, `leases`, `domains` and `upkeep`.
- Work in progress: `batches` and `queues` in Redis, and `workers` and the `outbox` in Postgres.
- Storing a batch: `store`, `targets`, `results`, `report`, and `content` for page writes and recrawl reuse.
- The crawl itself: `config`, `stored_options`, `crawls` and `health`.

Every change to a crawl's URLs goes through a `CrawlTransaction`, whose parts are in `state`.
"""
