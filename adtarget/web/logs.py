"""The server's log: one JSON object on each line of standard error."""

import logging
from typing import Any

import orjson
from gunicorn.glogging import Logger

from adtarget.domain import times


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": times.iso(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "source": record.name,
            "pid": record.process,
            "message": record.getMessage().encode(errors="replace").decode(),
        }
        if record.exc_info:
            entry["trace"] = self.formatException(record.exc_info).encode(errors="replace").decode()
        return orjson.dumps(entry).decode()


def json_handler() -> logging.Handler:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    return handler


class GunicornLogger(Logger):
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers = [json_handler()]
