"""A cheap server of generated pages that notes when each request arrives. Arguments: see `Origin` in sites.py."""

import asyncio
import contextlib
import json
import resource
import socket
import struct
import sys
import time

PORT, DOMAINS, PAGES, LATENCY, HANG_EVERY = (*map(int, sys.argv[1:4]), float(sys.argv[4]), int(sys.argv[5]))
HOSTS = [f"127.0.{1 + number // 200}.{1 + number % 200}" for number in range(DOMAINS)]
HANGING = set(HOSTS[::HANG_EVERY]) if HANG_EVERY else set()
WIDTH = 5000
SO_TIMESTAMPNS = 35  # the kernel's time of arrival, which a busy machine does not put off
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


def send(connection: socket.socket, body: bytes) -> None:
    with contextlib.suppress(OSError):
        connection.sendall(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
        )


def answer(connection: socket.socket, host: str) -> None:
    try:
        data, notes, *_ = connection.recvmsg(65536, 64)
    except OSError:
        data = b""
    if not data:
        loop.remove_reader(connection)
        connection.close()
    elif (path := data.split(b" ", 2)[1]) == b"/arrivals":
        send(connection, json.dumps(arrivals).encode())
    else:
        seconds, nanoseconds = struct.unpack("qq", notes[0][2]) if notes else (time.time(), 0)
        arrivals[host].append(seconds + nanoseconds / 1e9)
        if host not in HANGING or path in (b"/robots.txt", b"/0"):
            body = page(int(path[1:])) if path[1:].isdigit() else b"User-agent: *\nDisallow: /private/\n"
            loop.call_later(LATENCY, send, connection, body) if LATENCY else send(connection, body)


def accept(listener: socket.socket, host: str) -> None:
    connection = listener.accept()[0]
    loop.add_reader(connection, answer, connection, host)


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
loop = asyncio.new_event_loop()
for address in ("127.0.0.1", *HOSTS):
    server = socket.create_server((address, PORT))
    server.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    loop.add_reader(server, accept, server, address)
print("ready", flush=True)
loop.run_forever()
