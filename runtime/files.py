"""Writes output files atomically, so that a file is either replaced completely or left unchanged."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import CrawlyardError, UsageError


def check_writable(path: str) -> None:
    """Raises UsageError if the file cannot be written, so that a long crawl does not fail at the very end."""
    target = Path(path).expanduser()
    if path == "-" or target.is_char_device() or target.is_fifo():
        return
    if target.is_dir():
        raise UsageError(f"{path} is a folder. Give the path of a file instead.")
    if not target.parent.is_dir():
        raise UsageError(f"The folder {target.parent} does not exist. Create it, or choose another folder.")
    if not os.access(target.parent, os.W_OK):
        raise UsageError(f"You do not have permission to write to {target.parent}. Choose another folder.")


def check_not_an_input(output: str | None, inputs: Mapping[str, str | None]) -> None:
    """Raises UsageError if the output is the same file as one of the inputs. `inputs` maps flags to paths."""
    if output is None or not has_content(output):
        return
    for flag, path in inputs.items():
        with suppress(OSError, ValueError):  # a missing input is reported elsewhere
            given = os.fstat(0) if path == "-" else os.stat(os.path.expanduser(path or ""))
            if os.path.samestat(given, os.stat(os.path.expanduser(output))):
                raise UsageError(f"The output {output} would overwrite the input of {flag}. Choose another file.")


def has_content(path: str | None) -> bool:
    """Checks whether a path names a file or a folder that is not empty. None and `-` mean standard output."""
    if path is None or path == "-":
        return False
    target = Path(path).expanduser()
    return any(target.iterdir()) if target.is_dir() else target.is_file() and target.stat().st_size > 0


@contextmanager
def replacing(path: str | None) -> Iterator[BinaryIO]:
    """Opens a file that replaces `path` once it is complete. None and `-` mean standard output."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    check_writable(path)
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():
        with target.open("wb") as device:
            yield device
        return
    target = target.resolve()
    temporary = target.with_name(f".{target.name[:100]}.{os.getpid()}.part")
    try:
        with temporary.open("wb") as file:
            if target.exists():
                os.fchmod(file.fileno(), target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise CrawlyardError(f"Cannot write {path} ({error.strerror}). Free up space, or use another path.") from None
    finally:
        temporary.unlink(missing_ok=True)


def write_pieces(path: str | None, pieces: Iterable[bytes]) -> None:
    with replacing(path) as file:
        file.writelines(pieces)
