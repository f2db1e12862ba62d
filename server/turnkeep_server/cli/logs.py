"""Logs: one JSON object a line on stderr, with nothing in it that came from a user."""

import json
import logging
import os
import traceback
from datetime import UTC, datetime
from enum import StrEnum

_OURS = "turnkeep_server"


class LogLevel(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
        }
        if record.name.partition(".")[0] == _OURS:
            line |= {"message": record.getMessage(), **getattr(record, "fields", {})}
        else:
            # Libraries quote URLs, arguments and exceptions. Where the line came from is enough to find it.
            line |= {"message": "a library's message is withheld", "at": f"{record.pathname}:{record.lineno}"}
        if record.exc_info and record.exc_info[0]:
            line |= {"error": record.exc_info[0].__name__, "frames": traceback.format_tb(record.exc_info[2])}
        return json.dumps(line)


def start_logging(level: LogLevel = LogLevel.info) -> None:
    """Call it before gRPC is imported, whose core writes lines of its own straight to stderr."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    number = logging.getLevelNamesMapping()[level.upper()]
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=max(number, logging.WARNING), force=True)
    logging.captureWarnings(True)
    logging.getLogger(_OURS).setLevel(number)
