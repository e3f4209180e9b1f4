"""Builds the responses for file downloads."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse, StreamingResponse
from starlette.background import BackgroundTask

from crawlyard.reports.export.formats import TEXT_FORMATS

_MEDIA_TYPES = {
    "md": "text/markdown",
    "toml": "application/toml",
    "html": "text/html",
    **{name: each.media_type for name, each in TEXT_FORMATS.items()},
}


def in_blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small pieces into blocks, because each piece of a streamed response costs a thread switch."""
    block = bytearray()
    for piece in pieces:
        block += piece
        if len(block) > 100_000:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def streamed(name: str, pieces: Iterable[bytes]) -> Response:
    """Streams text as a download. The name is not escaped, so it must not contain input from a user or a site."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(in_blocks(pieces), media_type=_MEDIA_TYPES[name.rpartition(".")[2]], headers=headers)


def written(name: str, write: Callable[[str], object]) -> Response:
    """Sends the file that `write` creates at a temporary path. A folder, or several files, are sent as a zip archive."""
    folder = Path(tempfile.mkdtemp(prefix="crawlyard-download-"))
    try:
        (content := folder / "content").mkdir()
        write(str(path := content / name))
        if path.is_dir() or len(list(content.iterdir())) > 1:
            path = Path(shutil.make_archive(str(folder / path.stem), "zip", content))
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))
