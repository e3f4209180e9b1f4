"""Finds the source code that a --parser value refers to, without running it.

A stored reference works from any folder. It has one of three forms:

    /project/shop.py:product         a file
    /project/scrapers.shop:product   a module, and the folder that it is imported from
    scrapers.shop:product            an installed module
"""

import ast
import hashlib
import os
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Self

_FORM = "it must have the form FILE.py:FUNCTION or package.module:FUNCTION"


class ParserReference(NamedTuple):
    """The parts of a reference. `module` is a dotted name or a file name, and `folder` is empty if it is installed."""

    folder: str
    module: str
    function: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Splits a reference. Raises ValueError if it does not have one of the three forms."""
        location, _, function = text.rpartition(":")
        reference = cls(*os.path.split(location), function)
        is_module = all(part.isidentifier() for part in reference.module.split("."))
        if not (function.isidentifier() and (reference.is_file or is_module)):
            raise ValueError(_FORM)
        return reference

    def __str__(self) -> str:
        return f"{os.path.join(self.folder, self.module)}:{self.function}"

    @property
    def is_file(self) -> bool:
        return self.module.endswith(".py")

    @property
    def path(self) -> Path:
        return Path(self.folder, self.module)

    @property
    def package(self) -> str:
        """The top-level name of the module."""
        return self.module.partition(".")[0]


def absolute_reference(text: str, start: str = "") -> str:
    """Returns a reference that works from any folder. Relative names begin at `start`, or else the current folder.

    Raises ValueError if the file or the module does not exist.
    """
    given = ParserReference.parse(text)
    folder = os.path.abspath(os.path.join(start, os.path.expanduser(given.folder)))
    reference = given._replace(folder=folder)
    if reference.is_file:
        if not os.path.isfile(reference.path):
            raise ValueError(f"the file {reference.path} does not exist. Check its path")
        return str(reference)
    # A worker may have been started without this process's PYTHONPATH, so those folders are written down too.
    installed = {*site.getsitepackages(), site.getusersitepackages()}
    for each in [folder] if given.folder else [folder, *map(os.path.abspath, sys.path)]:
        if _file_of(Path(each), given.module):
            return str(given._replace(folder="" if each in installed else each))
    if not given.folder and _installed_root(given.package):
        return str(given)
    raise ValueError(f"there is no module {given.module} in {folder}, and none is installed. Check its name")


def source_files(reference: ParserReference) -> dict[Path, bytes]:
    """Reads the parser's module, and the user's other modules that it imports, directly or not.

    Those are the modules in its folder or, if it is installed, in its own package.
    """
    if reference.is_file:
        root, pending = Path(reference.folder), [reference.path]
    else:
        is_in_folder = reference.folder and _file_of(Path(reference.folder), reference.module)
        if not (found := Path(reference.folder) if is_in_folder else _installed_root(reference.package)):
            return {}
        root, pending = found, list(_files_run_by(found, reference.module))
    is_installed = root != Path(reference.folder)
    sources: dict[Path, bytes] = {}
    while pending:
        if (path := pending.pop()) not in sources:
            with suppress(OSError, SyntaxError, ValueError, RecursionError):  # Importing it will report the problem.
                sources[path] = path.read_bytes()
                for name in _imported_names(sources[path], path.relative_to(root).parent.parts):
                    if not is_installed or name.partition(".")[0] == reference.package:
                        pending += _files_run_by(root, name)
    return sources


def hash_of(reference: ParserReference, sources: dict[Path, bytes]) -> str | None:
    """Returns a hash that changes whenever the parser's code does, or None if this machine does not have the code."""
    digests = sorted((path.name, hashlib.sha256(content).hexdigest()) for path, content in sources.items())
    return hashlib.sha256(repr((reference.function, digests)).encode()).hexdigest()[:16] if sources else None


def current_hash(text: str) -> str | None:
    reference = ParserReference.parse(text)
    return hash_of(reference, source_files(reference))


def _installed_root(package: str) -> Path | None:
    """Returns the folder that contains a top-level package or module."""
    try:
        spec = PathFinder.find_spec(package) or find_spec(package)  # Some editable installs have their own finder.
    except (ImportError, ValueError):
        return None
    location = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(location).parent if location else None


def _file_of(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next(filter(os.path.isfile, (base / "__init__.py", Path(f"{base}.py"))), None)


def _files_run_by(root: Path, module: str) -> Iterator[Path]:
    """Yields the files under `root` that importing a module runs: its own, and those of its parent packages."""
    parts = module.split(".")
    return filter(None, (_file_of(root, ".".join(parts[: count + 1])) for count in range(len(parts))))


def _imported_names(source: bytes, package: tuple[str, ...]) -> Iterator[str]:
    """Yields the absolute name of everything that a module's import statements may refer to."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else ()
            yield from (".".join(filter(None, (*parents, node.module, alias.name))) for alias in node.names)
