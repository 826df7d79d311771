"""Runs the application under gunicorn."""

import logging
import os
import shutil
from collections.abc import Callable
from tempfile import mkdtemp
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication

from adtarget.app import App
from adtarget.domain.settings import Settings
from adtarget.web import logs

THREADS = 16


class Server(BaseApplication):
    QUICK: tuple[bytes, ...] = (b"get /v1/push?", b"get /serve?", b"post /v1/clicks ")

    def __init__(
        self,
        settings: Settings,
        bind: str,
        workers: int,
        when_ready: Callable[[str], None],
        on_exit: Callable[[], None] = lambda: None,
        demo: bool = False,
    ) -> None:
        self._settings = settings
        self._demo = demo
        self._app: App | None = None
        # The Prometheus client reads this when it is imported, which only the workers do.
        counts = os.environ["PROMETHEUS_MULTIPROC_DIR"] = mkdtemp(prefix="adtarget-metrics-")

        def clean_up(arbiter: object) -> None:
            shutil.rmtree(counts, ignore_errors=True)
            on_exit()

        self._options = {
            "bind": bind,
            "workers": workers,
            "worker_class": "adtarget.web.worker.PatientWorker",
            "threads": THREADS,
            # A worker is silent while it loads the catalogue, which may hold a million ads.
            "timeout": 300,
            "graceful_timeout": 15,
            "keepalive": 75,
            # The worker limits the head as a whole.
            "limit_request_line": 0,
            "loglevel": "warning" if demo else "info",
            "logger_class": logs.GunicornLogger,
            "proc_name": "adtarget",
            "control_socket_disable": True,
            "when_ready": lambda arbiter: when_ready(str(arbiter.LISTENERS[0])),
            "worker_exit": lambda arbiter, worker: self._app and self._app.close(),
            "on_exit": clean_up,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        """Called in each worker, after the fork."""
        from adtarget.web.app import create_app
        from adtarget.web.public import sample_site

        self._app = App(self._settings)
        self._app.background.start()
        flask = create_app(self._app)
        if self._demo:
            flask.register_blueprint(sample_site.routes)
        return flask

    def run(self) -> None:
        logging.basicConfig(handlers=[logs.json_handler()], force=True)
        super().run()

    def is_quick(self, head: bytes) -> bool:
        """Whether it waits for nothing but the embedded store, where reads never queue."""
        return not self._settings.store and head.startswith(self.QUICK)

    def init(self, *arguments: Any) -> None:
        """There is no command line to read."""
