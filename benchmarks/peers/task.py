"""What a peer is asked to do. Arguments: the output file, `all` or `seeds` (whose links it follows), and the seeds."""

import sys
from typing import Any

OUTPUT, FOLLOWS, *SEEDS = sys.argv[1:]
ORIGINS = tuple("/".join(seed.split("/")[:3]) + "/" for seed in SEEDS)
_seen = set(SEEDS)


def new_links(record: dict[str, Any]) -> list[str]:
    """Returns the URLs to request next, each only once."""
    if FOLLOWS == "seeds" and record["url"] not in SEEDS:
        return []
    urls = (link["url"] for link in record["links"] if link["kind"] == "a")
    new = list(dict.fromkeys(url for url in urls if url not in _seen and url.startswith(ORIGINS)))
    _seen.update(new)
    return new
