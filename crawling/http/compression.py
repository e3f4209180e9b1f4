"""Decompresses response bodies, with a limit on the size of the output."""

import hashlib
import sys
from collections.abc import Callable

import brotli
from zlib_ng import zlib_ng as zlib  # decompresses twice as fast as the standard library

from crawlyard.crawling.records import ErrorCode, PageError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

GZIP_MAGIC = b"\x1f\x8b"
MAX_LAYERS = 3


def decompress(body: bytes, codings: list[str], limit: int, *, keep_start: bool = False) -> bytes:
    """Decodes a body. One over the limit is an error or, with `keep_start`, is truncated just past the limit."""
    names = [name.strip().lower() for value in codings for name in value.split(",")]
    layers = [_DECODERS[name] for name in reversed(names) if name in _DECODERS]  # browsers ignore other names
    if len(layers) > MAX_LAYERS:
        raise PageError(ErrorCode.BAD_ENCODING, f"the body is compressed more than {MAX_LAYERS} times")
    is_cut = len(body) > limit
    for decoder in layers if body else ():
        try:
            body, is_complete = decoder(body, limit + 1)
        except (zlib.error, brotli.error, zstd.ZstdError):  # type: ignore[misc]  # its stub is wrong
            raise PageError(ErrorCode.BAD_ENCODING, f"the body is not valid {', '.join(names)} data") from None
        if len(body) > limit and not keep_start:
            raise PageError(ErrorCode.TOO_LARGE, f"the decompressed body is larger than {limit:,} bytes")
        if not (is_complete or is_cut or len(body) > limit):
            raise PageError(ErrorCode.TRUNCATED, "the compressed body is incomplete")
    return body


def _gzip(body: bytes, limit: int) -> tuple[bytes, bool]:
    if not body.startswith(GZIP_MAGIC[: len(body)]):
        raise zlib.error
    parts = []
    while body.startswith(GZIP_MAGIC[: len(body)]) and body and limit > 0:
        member = zlib.decompressobj(31)
        parts.append(member.decompress(body, limit))
        if not member.eof:
            return b"".join(parts), False
        body, limit = member.unused_data, limit - len(parts[-1])
    return b"".join(parts), True


def _deflate(body: bytes, limit: int) -> tuple[bytes, bool]:
    has_zlib_header = body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
    stream = zlib.decompressobj(15 if has_zlib_header else -15)
    return stream.decompress(body, limit), stream.eof


def _brotli(body: bytes, limit: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    return stream.process(body, output_buffer_limit=limit), stream.is_finished()


def _zstd(body: bytes, limit: int) -> tuple[bytes, bool]:
    unpacked = bytearray()
    while body and len(unpacked) < limit:
        frame = zstd.ZstdDecompressor()
        unpacked += frame.decompress(body, limit - len(unpacked))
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
    """Returns a body's hash, and the body compressed for the archive."""
    return hashlib.sha256(body).digest(), zstd.compress(body)


def unpacked(archived: bytes) -> bytes:
    return zstd.decompress(archived)
