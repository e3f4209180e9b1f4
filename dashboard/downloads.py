"""Files that the dashboard hands out."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.responses import FileResponse, StreamingResponse
from starlette.background import BackgroundTask

from crawlyard.reports.export.formats import TABLE_FORMATS, TEXT_FORMATS, Table, TextFormat

_MEDIA_TYPES = {name: each.media_type for name, each in TEXT_FORMATS.items()} | {
    "md": "text/markdown",
    "html": "text/html",
}


def in_blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small pieces into blocks, since each piece of a streamed answer costs a switch of threads."""
    block = bytearray()
    for piece in pieces:
        block += piece
        if len(block) > 100_000:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def streamed(name: str, pieces: Iterable[bytes]) -> Response:
    """Sends text as a file. The name must hold nothing that a user or a site chose."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(in_blocks(pieces), media_type=_MEDIA_TYPES[name.rpartition(".")[2]], headers=headers)


def written(name: str, write: Callable[[str], object]) -> Response:
    """Sends what `write` puts at a temporary path. A folder, or several files, go as a zip archive."""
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


def table(stem: str, file_format: str, fields: list[str], rows: Iterable[dict[str, Any]]) -> Response:
    """Sends these fields of a list's rows as CSV or as a workbook."""
    chosen, name = TABLE_FORMATS[file_format], f"{stem}.{file_format}"
    if isinstance(chosen, TextFormat):
        return streamed(name, chosen.encode(rows, fields))
    return written(name, lambda path: chosen.write(path, Table(stem[:31], fields, rows)))
