"""A cheap server of generated pages that notes when each request arrives. Arguments: see `Origin` in sites.py."""

import asyncio
import json
import sys
import time
from typing import Any

PORT, DOMAINS, PAGES, LATENCY, HANG_EVERY = (*map(int, sys.argv[1:4]), float(sys.argv[4]), int(sys.argv[5]))
HOSTS = [f"127.0.{1 + number // 200}.{1 + number % 200}" for number in range(DOMAINS)]
HANGING = set(HOSTS[::HANG_EVERY]) if HANG_EVERY else set()
WIDTH = 5000
arrivals: dict[str, list[float]] = {host: [] for host in HOSTS}


def page(number: int) -> bytes:
    """Every page brings one new URL and nine known ones, so the last page is as much work as the first."""
    if number:
        links = [number + WIDTH, *((number * factor + 17) % (number * 3 // 4 + 1) for factor in range(7919, 7928))]
    else:
        links = list(range(1, WIDTH + 1))
    anchors = "".join(f'<a href="/{link}">Item {link}</a> ' for link in links if link < PAGES)
    text = " ".join(f"w{number * factor % 9973}" for factor in range(3, 43))
    return f"<!doctype html><title>Item {number}</title><h1>Item {number}</h1><p>{text}</p>{anchors}".encode()


class Connection(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self._transport, self._host = transport, transport.get_extra_info("sockname")[0]

    def data_received(self, data: bytes) -> None:
        path = data.split(b" ", 2)[1]
        if path == b"/arrivals":
            return self._send(json.dumps(arrivals).encode())
        arrivals[self._host].append(time.monotonic())
        if self._host in HANGING and path not in (b"/robots.txt", b"/0"):
            return None
        body = page(int(path[1:])) if path[1:].isdigit() else b"User-agent: *\nDisallow: /private/\n"
        if LATENCY:
            asyncio.get_running_loop().call_later(LATENCY, self._send, body)
            return None
        return self._send(body)

    def _send(self, body: bytes) -> None:
        self._transport.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
        )


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, ["127.0.0.1", *HOSTS], PORT)
    print("ready", flush=True)
    await server.serve_forever()


asyncio.run(main())
