"""The sites that are measured: static ones behind nginx, and generated ones behind `origin.py`."""

import contextlib
import itertools
import json
import random
import shutil
import string
import sys
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tests.support.processes import LocalProcess, free_port, is_listening

PROGRAMS = Path(__file__).with_name("programs")  # the benchmarks run these in processes of their own
DOC_SITES = {
    "python3.11-doc": "/usr/share/doc/python3.11/html",
    "postgresql-doc-15": "/usr/share/doc/postgresql-doc-15/html",
}


def write_shop(folder: Path, pages: int, page_bytes: int = 20_000) -> None:
    """Each page has 50 links: 15 that all share, 10 to its children and 25 to pages picked at random."""
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 10))) for _ in range(20_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def words(count: int) -> str:
        return " ".join(chance.choices(vocabulary, cum_weights=weights, k=count))

    def items(numbers: list[int]) -> str:
        return "".join(f'<li class="item"><a href="/{number}.html">{names[number]}</a></li>' for number in numbers)

    names = [words(3) for _ in range(pages)]
    folder.mkdir(parents=True)
    for number in range(pages):
        related = [child % pages for child in range(10 * number + 1, 10 * number + 11)] + chance.sample(
            range(pages), 25
        )
        html = f"""<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{names[number]} {words(3)}</title>
<meta name="description" content="{words(18)}"><link rel="canonical" href="/{number}.html"></head>
<body><nav><ul>{items(list(range(15)))}</ul></nav><aside><ul>{items(related)}</ul></aside><main><h1>{names[number]}</h1>"""
        while len(html) < page_bytes - 300:
            html += f'<div class="row block"><h2>{words(4)}</h2><p class="body">{words(40)} <em>{words(2)}</em> {words(30)}</p></div>\n'
        (folder / f"{number}.html").write_text(html + "</main></body></html>")
    (folder / "robots.txt").write_text("User-agent: *\nDisallow: /private/\n")


@contextlib.contextmanager
def nginx(root: Path | str, work: Path) -> Iterator[str]:
    with nginx_sites([root], work) as (address,):
        yield address


@contextlib.contextmanager
def nginx_sites(roots: Sequence[Path | str], work: Path, *, is_gzipped: bool = False) -> Iterator[list[str]]:
    """Serves each folder on a loopback address of its own. With `is_gzipped`, NAME.gz is sent for NAME."""
    if not (program := shutil.which("nginx", path="/usr/sbin:/usr/bin:/usr/local/bin:/opt/homebrew/bin")):
        sys.exit("The benchmarks need nginx: apt-get install nginx-light.")
    if missing := [root for root in roots if not Path(root).is_dir()]:
        sys.exit(f"{missing[0]} is missing: apt-get install {' '.join(DOC_SITES)}.")
    port = free_port()
    hosts = {f"127.0.0.{number}:{port}": root for number, root in enumerate(roots, 1)}
    servers = "".join(f"server {{ listen {host}; root {root}; }}" for host, root in hosts.items())
    temporary = "".join(f"{kind}_temp_path {work};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (work / "nginx.conf").write_text(f"""daemon off; master_process off; pid {work}/nginx.pid; events {{}}
        http {{ access_log off; log_not_found off; keepalive_requests 100000; gzip_static {"always" if is_gzipped else "off"};
                {temporary}
                types {{ text/html html; text/plain txt; }} default_type application/octet-stream;
                {servers} }}""")
    command = [program, "-c", work / "nginx.conf", "-e", "stderr"]
    server = LocalProcess("nginx", command, work / "nginx.log", is_ready=lambda _: is_listening(port))
    try:
        server.ready()
        yield [f"http://{host}/" for host in hosts]
    finally:
        server.teardown()


class Origin:
    """Generated sites, one on each of `domains` loopback addresses."""

    def __init__(self, work: Path, *, domains: int, pages: int, latency: float = 0, hang_every: int = 0) -> None:
        self._port = free_port()
        command = [
            sys.executable,
            PROGRAMS / "origin.py",
            self._port,
            domains,
            pages,
            latency,
            hang_every,
        ]
        self._server = LocalProcess(
            "origin", command, work / "origin.log", is_ready=lambda server: "ready" in server.logs()
        )
        self._server.ready()
        self.seeds = [f"http://{host}:{self._port}/0" for host in self.arrivals()]

    def arrivals(self) -> dict[str, list[float]]:
        with urllib.request.urlopen(f"http://127.0.0.1:{self._port}/arrivals") as reply:
            found: dict[str, Any] = json.load(reply)
        return found

    def close(self) -> None:
        self._server.teardown()
