"""The server's log: one JSON object on each line of standard error."""

import logging
from typing import Any

from gunicorn.glogging import Logger
from pythonjsonlogger.json import JsonFormatter

from adtarget.domain import times


class _Formatter(JsonFormatter):
    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        time = times.iso(int(log_data["time"] * 1000))
        return log_data | {"time": time, "level": log_data["level"].lower()}


def json_handler() -> logging.Handler:
    names = {"created": "time", "levelname": "level", "name": "source", "process": "pid"}
    handler = logging.StreamHandler()
    handler.setFormatter(
        _Formatter([*names, "message"], rename_fields=names | {"exc_info": "trace"})
    )
    return handler


class GunicornLogger(Logger):
    """Writes gunicorn's own messages in the same format."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers = [json_handler()]
