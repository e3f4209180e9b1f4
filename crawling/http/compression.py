"""Undoes Content-Encoding, never producing much more than the limit."""

import hashlib
import sys
from collections.abc import Callable

import brotli
from zlib_ng import zlib_ng as zlib  # unpacks twice as fast as Python's own

from crawlyard.crawling.records import Fault, FaultError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

GZIP_MAGIC = b"\x1f\x8b"
MAX_LAYERS = 3


def decompress(body: bytes, codings: list[str], limit: int, *, keep_start: bool = False) -> bytes:
    """Decode a body. One over the limit is an error or, with `keep_start`, is cut just past the limit."""
    names = [name.strip().lower() for value in codings for name in value.split(",")]
    layers = [_DECODERS[name] for name in reversed(names) if name in _DECODERS]  # browsers ignore other names
    if len(layers) > MAX_LAYERS:
        raise FaultError(Fault.BAD_ENCODING, f"the body is compressed more than {MAX_LAYERS} times")
    is_cut = len(body) > limit
    for decoder in layers if body else ():
        try:
            body, is_complete = decoder(body, limit + 1)
        except (zlib.error, brotli.error, zstd.ZstdError):  # type: ignore[misc]  # its stub is wrong
            raise FaultError(Fault.BAD_ENCODING, f"the body is not valid {', '.join(names)}") from None
        if len(body) > limit and not keep_start:
            raise FaultError(Fault.TOO_LARGE, f"unpacked, the body is over {limit} bytes; see --max-bytes")
        if not (is_complete or is_cut or len(body) > limit):
            raise FaultError(Fault.TRUNCATED, "the compressed body ends too early")
    return body


def _gzip(body: bytes, most: int) -> tuple[bytes, bool]:
    if not body.startswith(GZIP_MAGIC[: len(body)]):
        raise zlib.error
    parts = []
    while body.startswith(GZIP_MAGIC[: len(body)]) and body and most > 0:
        member = zlib.decompressobj(31)
        parts.append(member.decompress(body, most))
        if not member.eof:
            return b"".join(parts), False
        body, most = member.unused_data, most - len(parts[-1])
    return b"".join(parts), True


def _deflate(body: bytes, most: int) -> tuple[bytes, bool]:
    has_zlib_header = body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
    stream = zlib.decompressobj(15 if has_zlib_header else -15)
    return stream.decompress(body, most), stream.eof


def _brotli(body: bytes, most: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    return stream.process(body, output_buffer_limit=most), stream.is_finished()


def _zstd(body: bytes, most: int) -> tuple[bytes, bool]:
    unpacked = bytearray()
    while body and len(unpacked) < most:
        frame = zstd.ZstdDecompressor()
        unpacked += frame.decompress(body, most - len(unpacked))
        if not frame.eof:
            return bytes(unpacked), False
        body = frame.unused_data
    return bytes(unpacked), True


_DECODERS: dict[str, Callable[[bytes, int], tuple[bytes, bool]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}


def packed(body: bytes) -> tuple[bytes, bytes]:
    """Return a body's hash, and the body compressed for the archive."""
    return hashlib.sha256(body).digest(), zstd.compress(body)


def unpacked(archived: bytes) -> bytes:
    return zstd.decompress(archived)
