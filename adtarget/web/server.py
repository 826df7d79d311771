"""Runs the application under gunicorn."""

from collections.abc import Callable
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication

from adtarget.service import Service
from adtarget.settings import Settings
from adtarget.web.app import create_app

THREADS = 16


class Server(BaseApplication):
    def __init__(
        self,
        settings: Settings,
        bind: str,
        workers: int,
        when_ready: Callable[[str], None],
        on_exit: Callable[[], None] = lambda: None,
    ) -> None:
        self._settings = settings
        self._service: Service | None = None
        self._options = {
            "bind": bind,
            "workers": workers,
            "worker_class": "gthread",
            "threads": THREADS,
            # A worker is silent while it loads the catalogue, which may hold a million ads.
            "timeout": 300,
            "graceful_timeout": 15,
            "keepalive": 75,
            "loglevel": "warning",
            "proc_name": "adtarget",
            "control_socket_disable": True,
            "when_ready": lambda arbiter: when_ready(str(arbiter.LISTENERS[0])),
            "worker_exit": lambda arbiter, worker: self._service and self._service.close(),
            "on_exit": lambda arbiter: on_exit(),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        """Called in each worker, after the fork."""
        self._service = Service(self._settings)
        self._service.start()
        return create_app(self._service)

    def init(self, *arguments: Any) -> None:
        """There is no command line to read."""
