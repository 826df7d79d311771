"""The one place where settings become objects."""

from contextlib import suppress
from functools import cached_property

from adtarget.app.analysis import Analysis
from adtarget.app.background import BackgroundJobs
from adtarget.app.core import Core
from adtarget.storage.stores.base import StoreUnavailable


class App(Core):
    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self)

    @cached_property
    def background(self) -> BackgroundJobs:
        return BackgroundJobs(self)

    def close(self) -> None:
        self.background.stop()
        with suppress(StoreUnavailable):
            self.collector.save(everything=True)
            self.traffic.save()
        self.store.close()
