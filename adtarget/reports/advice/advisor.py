"""Looks up a merchant's suggestions, and reports on their adoption."""

import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any

import orjson
from cachetools import LRUCache

from adtarget.decision.snapshots.current import CurrentSnapshot
from adtarget.reports.advice.feedback import Feedback, Mark

KINDS = {"products": ("ads", "adId"), "keywords": ("keywords", "query")}
"""For each, the answer's list and the field that names an item."""

_CACHED_BYTES = 32 * 1024 * 1024


class Advisor:
    def __init__(self, current: CurrentSnapshot, feedback: Feedback) -> None:
        self._current = current
        self._feedback = feedback
        self._answers: LRUCache[Any, tuple[object, bytes]] = LRUCache(
            _CACHED_BYTES, lambda entry: min(len(entry[1]) + 512, _CACHED_BYTES)
        )
        self._caching = threading.Lock()

    def answer(self, merchant: str, kind: str) -> bytes:
        snapshot, marks = self._current.snapshot, self._feedback.of(merchant, kind)
        key = (snapshot and snapshot.id, merchant, kind)
        with self._caching:
            held = self._answers.get(key)
        if held and held[0] is marks:
            return held[1]
        stored = snapshot.get(kind, merchant) if snapshot else None
        answer = stored or orjson.dumps({KINDS[kind][0]: []})
        if marks:
            answer = _marked(answer, kind, marks)
        with self._caching:
            self._answers[key] = marks, answer
        return answer

    def mark(self, merchant: str, kind: str, item: str, status: str) -> bool:
        """False if no such suggestion was made."""
        listed, name = KINDS[kind]
        offered = orjson.loads(self.answer(merchant, kind))[listed]
        sources = {one[name]: one.get("source", "keyword") for one in offered}
        sources |= {
            other: m.source for other, m in (self._feedback.of(merchant, kind) or {}).items()
        }
        if item in sources:
            self._feedback.mark(merchant, kind, item, Mark(status, sources[item]))
        return item in sources

    def adoption(self, merchant: str | None) -> list[dict[str, Any]]:
        marks = Counter(
            mark for owner, _, _, mark in self._feedback.every() if merchant in (None, owner)
        )
        snapshot = self._current.snapshot
        suggested: Counter[str] = Counter(snapshot.json("suggested") if snapshot else {})
        if merchant:
            answers = (orjson.loads(self.answer(merchant, kind))[KINDS[kind][0]] for kind in KINDS)
            suggested = Counter(one.get("source", "keyword") for each in answers for one in each)
        rows = []
        for source in sorted({*+suggested, *(mark.source for mark in marks)}):
            adopted, dismissed = marks[Mark("adopted", source)], marks[Mark("dismissed", source)]
            rate = round(adopted / (adopted + dismissed), 4) if adopted + dismissed else None
            rows.append(
                {"source": source, "suggested": suggested[source], "adopted": adopted}
                | {"dismissed": dismissed, "adoptionRate": rate}
            )
        return rows


def _marked(answer: bytes, kind: str, marks: Mapping[str, Mark]) -> bytes:
    listed, name = KINDS[kind]
    items = [
        one | {"status": marks[one[name]].status} if one[name] in marks else one
        for one in orjson.loads(answer)[listed]
    ]
    return orjson.dumps({listed: [one for one in items if one.get("status") != "dismissed"]})
