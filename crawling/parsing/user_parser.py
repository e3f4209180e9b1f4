"""Loads the function that --parser names, and calls it on pages. This runs only inside a parser process."""

import importlib
import importlib.util
import inspect
import os
import signal
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

import msgspec

from crawlyard.crawling.items.exact import decode_items
from crawlyard.crawling.items.field_types import encode_fields
from crawlyard.crawling.items.yielded import OutputError, TooMuchOutputError, Yielded
from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.records import PARSER_KIND, Document, Links, ParseOptions, Result, storable

from .extraction import as_json
from .links import LinkCollector
from .parser_reference import ParserReference, hash_of, source_files
from .response import Headers, Response
from .size import ParsedSize

WAIT_FACTOR = 4  # The user's code may wait or sleep for this many times CRAWLYARD_PARSE_SECONDS.
RAISE_THE_LIMIT = "To allow more time, raise CRAWLYARD_PARSE_SECONDS on the workers"
_MAX_MESSAGE_LENGTH = 300
_MAX_TRACEBACK_LENGTH = 10_000


class ParserFailure(msgspec.Struct):
    """Describes a failure of the user's parser. `url` is None if it could not be imported."""

    url: str | None
    detail: str
    traceback: str | None = None


class LoadError(Exception):
    """The user's parser cannot be imported. The message is a clause that says why."""


class _OutOfTime(BaseException):
    """Interrupts the user's code. `except Exception` does not catch it."""


@contextmanager
def _time_limit(cpu_seconds: float, wall_seconds: float) -> Iterator[None]:
    """Interrupts Python code that takes too long. If it ignores that, the process is killed a little later."""

    def interrupt(number: int, _frame: object) -> None:
        raise _OutOfTime(wall_seconds if number == signal.SIGALRM else cpu_seconds)

    signal.signal(signal.SIGVTALRM, interrupt)
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
    signal.setitimer(signal.ITIMER_REAL, wall_seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


class UserParser:
    """The user's function. Creating one imports the user's code into this process, or raises LoadError."""

    def __init__(self, text: str, seconds_per_page: float) -> None:
        self._reference = reference = ParserReference.parse(text)
        self._seconds = seconds_per_page
        sources = source_files(reference)
        self._files, self._hash = set(map(str, sources)), hash_of(reference, sources)
        self._checked_modules = set(sys.modules)
        if reference.is_file and not sources:
            raise LoadError(f"the file {reference.path} does not exist, or cannot be read")
        try:
            with _time_limit(0, WAIT_FACTOR * seconds_per_page):
                module = _import(reference)
        except BaseException as error:
            problem = f"importing {reference.module} {self._describe(error)}"
            if reference.is_file and isinstance(error, ImportError) and "relative import" in str(error):
                problem += f". Give a file in a package as PACKAGE.{reference.path.stem}:{reference.function}"
            raise LoadError(problem) from error
        self._function = _function_in(module, reference)

    def run(self, result: Result, document: Document, options: ParseOptions) -> ParserFailure | None:
        """Adds the function's items and URLs to a page. As in Scrapy, what it yields before it fails is kept."""
        yielded, failure = Yielded(self._reference.function), None
        try:
            with _time_limit(self._seconds, WAIT_FACTOR * self._seconds):
                yielded.add_all(self._function(_response_of(result)))
        except BaseException as error:
            failure = record_failure(result, self._describe(error))
            failure.traceback = format_traceback(error)
            if isinstance(error, TooMuchOutputError | _OutOfTime | MemoryError):  # It was probably in a loop.
                yielded = Yielded(self._reference.function)
        _add_items(document, yielded)
        _add_links(document.links, yielded.urls, result.job.url, options)
        if self._has_imported_unhashed_code():
            self._hash = None
        # The entries of a sitemap are not part of its document, so a recrawl must read it again.
        document.parser_hash = None if failure or result.sitemap else self._hash
        return failure

    def _has_imported_unhashed_code(self) -> bool:
        """Checks for new modules that are neither libraries nor covered by the hash, as after a change of `sys.path`."""
        if len(sys.modules) == len(self._checked_modules):
            return False
        new = [module for name, module in list(sys.modules.items()) if name not in self._checked_modules]
        self._checked_modules = set(sys.modules)
        libraries = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
        # Some libraries import more when an attribute of their module is read, so this reads its dict instead.
        files = (
            vars(module).get("__file__")
            for module in new
            if isinstance(module, ModuleType) and not module.__name__.startswith("crawlyard.")
        )
        return any(file and file not in self._files and not file.startswith(libraries) for file in files)

    def _describe(self, error: BaseException) -> str:
        """Returns a clause such as "raised KeyError: 'price' (shop.py, line 7)"."""
        if isinstance(error, OutputError):
            return str(error)
        frames = [(each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)]
        message = "".join(traceback.format_exception_only(error)).strip()
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno))
            message = f"{type(error).__name__}: {error.msg}"
        places = [f" ({Path(file).name}, line {line})" for file, line in frames if file in self._files]
        place = places[-1] if places else ""
        if isinstance(error, _OutOfTime):
            return f"took more than {error.args[0]:g} s{place}. {RAISE_THE_LIMIT}"
        if isinstance(error, SystemExit):
            return f"called sys.exit(){place}"
        return f"raised {' '.join(message[:_MAX_MESSAGE_LENGTH].split()).rstrip('.')}{place}"


def record_failure(result: Result, clause: str) -> ParserFailure:
    """Notes in a page's detail that the parser failed on it. The page itself is still stored."""
    detail = storable(without_secrets(f"the parser {clause}"))
    shell_note = "The page is empty without JavaScript, so it may need --render auto" if result.is_empty_shell else None
    render_note = f"When the page was rendered, {result.detail}" if result.is_rendered and result.detail else None
    result.has_parser_error, result.detail = True, ". ".join(filter(None, (detail, shell_note or render_note)))
    return ParserFailure(without_secrets(result.job.url), result.detail)


def format_traceback(error: BaseException) -> str:
    """Formats a traceback, from the first frame that is the user's."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(("crawlyard.", "importlib")):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    return storable(without_secrets(text[-_MAX_TRACEBACK_LENGTH:]))


def _import(reference: ParserReference) -> ModuleType:
    """Imports the parser's module as `python FILE` or `python -m MODULE` would, from the parser's own folder."""
    sys.dont_write_bytecode = True  # Python's cache misses an edit that keeps the file's size within the same second.
    if reference.folder:
        sys.path.insert(0, reference.folder)
        with suppress(OSError):  # This worker may have the module installed instead.
            os.chdir(reference.folder)
    importlib.invalidate_caches()
    if not reference.is_file:
        return importlib.import_module(reference.module)
    name = reference.path.stem if reference.path.stem not in sys.modules else "__parser__"
    spec = importlib.util.spec_from_file_location(name, reference.path)
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _function_in(module: ModuleType, reference: ParserReference) -> Callable[[Response], object]:
    name = reference.function
    if not hasattr(module, name):
        own = [
            key for key, each in vars(module).items() if inspect.isfunction(each) and each.__module__ == module.__name__
        ]
        choices = f". Choose from {', '.join(own[:10])}" if own else ""
        raise LoadError(f"{reference.module} has no function named {name}{choices}")
    function: Callable[[Response], object] = getattr(module, name)
    if not callable(function):
        raise LoadError(f"{name} in {reference.module} is a value of type {type(function).__name__}, not a function")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise LoadError(f"{name} is an async function. Define it with a plain `def`")
    try:
        with suppress(ValueError):  # Some compiled functions have no signature.
            inspect.signature(function).bind(None)
    except TypeError:
        raise LoadError(f"{name} must take one argument, as in `def {name}(response):`") from None
    return function


def _response_of(result: Result) -> Response:
    parsed_headers = [(name, value) for name, values in result.headers.items() for value in values]
    headers = dict(Headers(result.response.headers if result.response else parsed_headers))
    if result.content_type:
        headers["content-type"] = result.content_type
    encoding = "utf-8" if result.is_rendered else None
    return Response(result.job.url, result.body or b"", status=result.status or 200, headers=headers, encoding=encoding)


def _add_items(document: Document, yielded: Yielded) -> None:
    """Adds the parser's items after any that the rules extracted."""
    document.item_fields = encode_fields(yielded.fields)
    if yielded.items:
        items = decode_items(document.items)
        for kind, more in yielded.items.items():
            items[kind] = [*items.get(kind, ()), *more]
        document.items = as_json(items)


def _add_links(links: Links, urls: list[str], page_url: str, options: ParseOptions) -> None:
    """Adds the followed URLs to a page's links. As on a page, one that is not an HTTP URL is ignored."""
    collector = LinkCollector(page_url, "utf-8", options, ParsedSize())
    for url in urls:
        collector.add(url, PARSER_KIND)
    if (followed := collector.links()).targets:
        links.targets += followed.targets
        links.kinds += followed.kinds
        links.anchors += followed.anchors
        links.rels += followed.rels
        links.fragments += followed.fragments
        links.placements = (links.placements or "") + (followed.placements or "")
