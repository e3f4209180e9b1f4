"""A small SOCKS5 proxy that connects only to loopback addresses."""

import contextlib
import select
import socket
import socketserver
import threading

_REFUSED = 5


class SocksServer(socketserver.ThreadingTCPServer):
    """`hosts` maps the names and addresses that clients ask for to loopback addresses. `login` is (user, password)."""

    daemon_threads = True

    def __init__(self, hosts=None, login=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hosts, self.login = hosts or {}, login
        self.targets = []  # the host of each CONNECT request
        self.outgoing = set()  # the local address of each connection to a site
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def carried(self, site):
        """Checks that the site got requests, and that all of them came through this proxy."""
        return bool(site.requests) and all(each.handler.client_address in self.outgoing for each in site.requests)

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with contextlib.suppress(OSError, IndexError):  # the client has disconnected
            if self._authenticate():
                self._connect()

    def _field(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def _authenticate(self):
        self.rfile.read(1)
        method = 2 if self.server.login else 0
        if method not in self._field():
            self.wfile.write(b"\x05\xff")
            return False
        self.wfile.write(bytes([5, method]))
        if not self.server.login:
            return True
        self.rfile.read(1)
        is_right = (self._field().decode(), self._field().decode()) == self.server.login
        self.wfile.write(bytes([1, not is_right]))
        return is_right

    def _connect(self):
        kind = self.rfile.read(4)[3]
        if kind == 3:
            host = self._field().decode()
        else:
            family, size = (socket.AF_INET, 4) if kind == 1 else (socket.AF_INET6, 16)
            host = socket.inet_ntop(family, self.rfile.read(size))
        port = int.from_bytes(self.rfile.read(2))
        self.server.targets.append(host)
        address = self.server.hosts.get(host, host)
        with socket.socket() as site:
            if not address.startswith("127.") or site.connect_ex((address, port)):
                self._reply(_REFUSED)
                return
            self.server.outgoing.add(site.getsockname())
            self._reply(0)
            other = {site: self.request, self.request: site}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def _reply(self, code):
        self.wfile.write(bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]))
