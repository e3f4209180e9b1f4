"""A bare loop of requests and selectolax on every core. It is told the URLs, and stores nothing."""

import multiprocessing
import os
import sys
from pathlib import Path

import requests
from selectolax.lexbor import LexborHTMLParser


def read_all(urls: list[str]) -> int:
    session, found = requests.Session(), 0
    session.trust_env = False
    for url in urls:
        tree = LexborHTMLParser(session.get(url).content)
        words = tree.body.text().split() if tree.body else []
        found += len(words) + len([(link.attributes["href"], link.text()) for link in tree.css("a[href]")])
    return found


if __name__ == "__main__":
    every_url, cores = Path(sys.argv[1]).read_text().split(), len(os.sched_getaffinity(0))
    with multiprocessing.Pool(cores) as pool:
        pool.map(read_all, [every_url[start::cores] for start in range(cores)])
