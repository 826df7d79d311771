"""Shows what `import ads` changed, or would change."""

from collections import Counter
from typing import Any

from adtarget.cli.context import tell
from adtarget.domain.errors import shorten
from adtarget.ingest.ad_draft import KINDS, AdChange, Draft

_MOST_TOLD = 20


def report_changes(draft: Draft, tell_each: bool, list_each: bool) -> dict[str, Any]:
    """The number of each kind, and if `list_each` every change, for the command's JSON."""
    counts = Counter(dict.fromkeys(KINDS, 0))
    listed = []
    for change in draft.changes():
        counts[change.kind] += 1
        if tell_each and counts[change.kind] <= _MOST_TOLD:
            tell(f"  {_in_words(change)}")
        if list_each:
            fields = {name: {"before": a, "after": b} for name, (a, b) in change.fields.items()}
            listed.append({"adId": change.ad_id, "change": change.kind, "fields": fields})
    tell("Ads: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items()) + ".")
    if tell_each and not list_each and max(counts.values()) > _MOST_TOLD:
        tell(f"The first {_MOST_TOLD} of each kind are shown; --json lists them all.")
    return {**counts, "changes": listed} if list_each else dict(counts)


def _in_words(change: AdChange) -> str:
    fields = [
        f"{name} {_shown(before)} -> {_shown(after)}"
        for name, (before, after) in change.fields.items()
        if change.kind == "changed" or (change.kind != "new" and name not in ("status", "pausedBy"))
    ]
    return f"{change.kind} {_shown(change.ad_id)}" + (": " + ", ".join(fields) if fields else "")


def _shown(value: object) -> str:
    if value is None:
        return "nothing"
    return f'"{shorten(", ".join(value) if isinstance(value, tuple) else value)}"'
