"""The one place where settings become objects."""

from contextlib import suppress
from functools import cached_property

from adtarget.service.analysis import Analysis
from adtarget.service.core import Core
from adtarget.service.duties import Duties
from adtarget.store.base import StoreAway


class Service(Core):
    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self)

    @cached_property
    def duties(self) -> Duties:
        return Duties(self)

    def close(self) -> None:
        self.duties.stop()
        with suppress(StoreAway):
            self.live.save(everything=True)
        self.store.close()
