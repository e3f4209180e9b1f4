"""Thousands of small sites in one crawl, a third of whose seeds redirect to another host."""

import asyncio
import contextlib
import math
import multiprocessing
import resource
import socket
import statistics
from collections.abc import Iterator
from multiprocessing.synchronize import Event

from benchmarks.measure import Cost, Row, measure
from benchmarks.race import Settings, ask, fresh_home
from tests.support.processes import CRAWLYARD, free_port

FEW, MANY = 1_000, 10_000
PAGES = 4  # of each site
OUTSIDE_LINKS = 10  # on each page
REDIRECT_EVERY = 3


def address(block: int, number: int) -> str:
    return f"127.{block}.{number // 250}.{1 + number % 250}"


def seed_host(number: int) -> str:
    return address(10, number)


def final_host(number: int) -> str:
    """Returns where the site's pages are: for a seed that redirects, on a host that is outside the scope until then."""
    return seed_host(number) if number % REDIRECT_EVERY else address(11, number)


def page(site: int, number: int, port: int, sites: int) -> str:
    """Links to the site's pages, to hosts that stay outside, and to another site, which may not be in scope yet."""
    links = [f"/{other}" for other in range(PAGES)]
    links += [f"http://{address(12, (site + n) % sites)}:{port}/{site}/{number}" for n in range(OUTSIDE_LINKS)]
    links.append(f"http://{final_host((7 * site + number) % sites)}:{port}/1")
    anchors = "".join(f'<a href="{link}">A link</a> ' for link in links)
    return f"<!doctype html><title>Page {number} of site {site}</title><p>Page {number} of site {site}</p>{anchors}"


def reply(host: str, site: int, path: str, port: int, sites: int) -> bytes:
    status, body = "200 OK", ""
    if path == "/robots.txt":
        body = "User-agent: *\nDisallow: /private/\n"
    elif host != final_host(site):
        status = f"301 Moved Permanently\r\nLocation: http://{final_host(site)}:{port}{path}"
    else:
        body = page(site, int(path[1:]), port, sites)
    return f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def serve(port: int, sites: int, ready: Event) -> None:
    """Serves each site on a loopback address of its own."""

    def answer(connection: socket.socket, host: str, site: int) -> None:
        with contextlib.suppress(OSError):
            if request := connection.recv(65536):
                connection.sendall(reply(host, site, request.split(b" ", 2)[1].decode(), port, sites))
                return
        loop.remove_reader(connection)
        connection.close()

    def accept(listener: socket.socket, host: str, site: int) -> None:
        connection = listener.accept()[0]
        loop.add_reader(connection, answer, connection, host, site)

    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    loop = asyncio.new_event_loop()
    for site in range(sites):
        for host in {seed_host(site), final_host(site)}:
            listener = socket.create_server((host, port))
            loop.add_reader(listener, accept, listener, host, site)
    ready.set()
    loop.run_forever()


def _crawl(settings: Settings, sites: int) -> Cost:
    port, env = free_port(), fresh_home(settings.work)
    ready = multiprocessing.Event()
    server = multiprocessing.Process(target=serve, args=(port, sites, ready))
    server.start()
    # Typed, because a seed from a file takes the scope along only within its own domain.
    seeds = [f"http://{seed_host(number)}:{port}/0" for number in range(sites)]
    try:
        assert ready.wait(60), "the sites did not start: they need a limit of 15,000 open files"
        cost = measure([*CRAWLYARD, "crawl", *seeds, "--delay", "0"], env)
    finally:
        server.terminate()
        server.join()
    expected = PAGES * sites + math.ceil(sites / REDIRECT_EVERY)
    assert ask(env, "SELECT fetched FROM crawls") == [{"fetched": expected}], "the sites were not crawled whole"
    print(f"{sites:,} hosts: {cost.seconds:.0f} s, {cost.cpu_seconds:.1f} s of CPU, {cost.peak_mb:.0f} MB")
    return cost


def hosts(settings: Settings) -> Iterator[Row]:
    runs = [(_crawl(settings, FEW), _crawl(settings, MANY)) for _ in range(settings.runs)]
    few, many = (statistics.median(pair[index].cpu_seconds for pair in runs) for index in (0, 1))
    work = f"{FEW:,} and {MANY:,} hosts, a third of the seeds redirecting"
    yield Row(f"{work}: CPU", "at most 12×", f"{many / few:.1f}× ({few:.0f} and {many:.0f} s)", many <= 12 * few)
    few, many = (statistics.median(pair[index].peak_mb for pair in runs) for index in (0, 1))
    yield Row("the same: peak memory", "flat: within 20%", f"{few:.0f} and {many:.0f} MB", many < 1.2 * few)
