"""Sends structured logs to stderr as text or JSON, and to a rotated JSON file."""

import contextlib
import fcntl
import logging
import os
import sys
from logging.handlers import RotatingFileHandler

import structlog
from structlog.typing import Processor

from .home import home
from .settings import settings

MAX_FILE_BYTES = 10_000_000
BACKUP_COUNT = 5

_COMMON: list[Processor] = [
    structlog.stdlib.add_log_level,
    structlog.processors.TimeStamper(fmt="iso", utc=True),
    structlog.processors.CallsiteParameterAdder([structlog.processors.CallsiteParameter.PROCESS]),
    structlog.processors.format_exc_info,
]


class SharedRotatingFile(RotatingFileHandler):
    """Writes a log file that several processes share. It takes a lock and reopens the file for each record."""

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError), open(self.baseFilename + ".lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                super().emit(record)
            finally:
                if self.stream:
                    self.stream.close()
                self.stream = None

    def handleError(self, record: logging.LogRecord) -> None:
        """Ignores a failed write, so that a full disk does not flood the terminal with tracebacks."""


def configure_logs(*, to_stderr: bool) -> None:
    handlers: list[logging.Handler] = []
    if to_stderr:
        text = structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True)
        as_json = settings().log_format == "json"
        handlers.append(_rendered(logging.StreamHandler(), structlog.processors.JSONRenderer() if as_json else text))
    with contextlib.suppress(OSError):  # a worker in a read-only container still logs to stderr
        os.makedirs(home().logs, mode=0o700, exist_ok=True)
        file = SharedRotatingFile(home().logs / "crawlyard.log", "a", MAX_FILE_BYTES, BACKUP_COUNT, delay=True)
        handlers.append(_rendered(file, structlog.processors.JSONRenderer()))
    logging.basicConfig(handlers=handlers, level=logging.WARNING, force=True)
    logging.getLogger("crawlyard").setLevel(settings().log_level.upper())
    # When one header is malformed, urllib3 logs all of them, including cookies.
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *_COMMON, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )


def _rendered(handler: logging.Handler, renderer: Processor) -> logging.Handler:
    steps = [structlog.stdlib.ProcessorFormatter.remove_processors_meta, renderer]
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(foreign_pre_chain=_COMMON, processors=steps))
    return handler


log: structlog.stdlib.BoundLogger = structlog.get_logger("crawlyard")
