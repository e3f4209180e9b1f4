"""Opens the sockets that the dashboard and Flower listen on."""

import ipaddress
import socket

from .errors import CrawlyardError, UsageError
from .secret_files import web_password
from .settings import settings


def password_unless(no_password: bool) -> str | None:
    """Returns the password that visitors must enter, or None if the user has turned it off."""
    if no_password and settings().password:
        raise UsageError("--no-password conflicts with CRAWLYARD_PASSWORD. Remove the flag, or unset the variable.")
    return None if no_password else web_password()


def listen(host: str, port: int, *, no_password: bool = False, or_any: bool = False) -> socket.socket:
    """Opens a listening socket. With `or_any`, it uses a free port if the given one is taken."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise UsageError(f"--host {host!r} is not an address of this machine. Try 127.0.0.1.") from None
    if no_password and not ipaddress.ip_address(address[0]).is_loopback:
        raise UsageError(f"Other machines can reach {host}, so a password is required. Remove --no-password.")
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        if or_any and port:
            return listen(host, 0, no_password=no_password)
        cause = (error.strerror or "").partition(" (")[0]
        raise CrawlyardError(f"Cannot listen on {host}:{port} ({cause}). Choose another --port or --host.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # a browser cannot open a wildcard address
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
