"""Loads events from a file. They are past events, so their clicks are not billed."""

from collections.abc import Mapping, Sequence

from adtarget.domain.events import Event, parse_event
from adtarget.domain.times import Clock
from adtarget.ingest.event_columns import EVENTS
from adtarget.ingest.schema import FileSchema
from adtarget.storage.sync.follower import FeedFollower
from adtarget.tracking.recorder import Recorder


class EventLoader:
    def __init__(
        self,
        recorder: Recorder,
        clock: Clock,
        privacy: FeedFollower,
        dry_run: bool = False,
        schema: FileSchema = EVENTS,
    ) -> None:
        self.schema = schema
        self._recorder = recorder
        self._clock = clock
        self._privacy = privacy
        self._dry_run = dry_run

    def parse(self, fields: Mapping[str, object]) -> Event:
        return parse_event(fields, self._clock, live=False)

    def store(self, items: Sequence[Event]) -> list[bool]:
        if self._dry_run:
            return [True] * len(items)
        # A visitor may have been erased since the last batch, and must not be stored again.
        self._privacy.catch_up()
        return [stored.new for stored in self._recorder.replay(items)]

    def finish(self) -> None:
        pass
