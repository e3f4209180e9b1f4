"""Decides which URL comes next, and what a result changes. Nothing outside this folder writes the frontier.

Its operations:

- `control`: start a crawl, add URLs, pause, resume, cancel, retry, change its options, delete it.
- `leases`: lease due URLs, claim and renew a lease, reclaim the expired ones.
- `store`: store a batch of results, which ends their lease.
- `domains`: find the domains that are due, and record who owns each and how it is answering.
- `upkeep`: apply what only the passing of time changes.

The other modules are the parts of one `CrawlTransaction`, and are private to this folder.
"""
