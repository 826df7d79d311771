"""Imports the members of a segment. Each is marked in their own row, which a decision reads."""

import re
from collections.abc import Mapping, Sequence

from adtarget.catalogue.definition_editor import DefinitionEditor
from adtarget.domain import values, visitors
from adtarget.domain.errors import Invalid
from adtarget.domain.fields import is_blank, parse_field
from adtarget.domain.segments import Segment
from adtarget.domain.warnings import warn
from adtarget.ingest.counts import LoadCounts
from adtarget.ingest.event_columns import address_in_file
from adtarget.ingest.normalise import unless_null
from adtarget.ingest.schema import FileSchema
from adtarget.storage.sync.follower import wait_for_workers
from adtarget.storage.tables.users import Users
from adtarget.visitors.erasure_filter import ErasureFilter

_LIKE_AN_ADDRESS = re.compile(r"\d+(\.\d+){3}([:/]\d+)?|[\da-fA-F:]*::[\da-fA-F:]*/\d+")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


def _user(value: object) -> str:
    if _ROUNDED.fullmatch(user_id := values.name(value)):
        raise ValueError("was rounded by a spreadsheet; format its column as text")
    return visitors.user_key(user_id)


def _member(value: object) -> str:
    """An address, `user:<id>`, or else a user's id."""
    written = values.text(value)
    try:
        return visitors.visitor_key(written)
    except ValueError:
        if _LIKE_AN_ADDRESS.fullmatch(written):
            raise ValueError("is not one IP address") from None
        return _user(written)


# A row counts by the first of these that it has. Others may use the address of a listed user.
_KEYS = {"userId": _user, "ip": visitors.address, "member": _member}

MEMBERS = FileSchema(
    list(_KEYS),
    [list(_KEYS)],
    aliases={
        "userId": ["User", "UID", "Customer ID", "Member ID", "Visitor ID", "User IDs"],
        "ip": ["IP address", "IPs", "IP addresses"],
        "member": ["ID", "IDs", "Key", "Visitor", "Members"],
    },
    rewrites={"userId": unless_null, "ip": address_in_file, "member": unless_null},
    bare="member",
)


class MemberLoader:
    schema = MEMBERS

    def __init__(
        self,
        name: str,
        editor: DefinitionEditor[Segment],
        users: Users,
        erasures: ErasureFilter,
        replace: bool,
        dry_run: bool,
    ) -> None:
        self._editor = editor
        self._users = users
        self._erasures = erasures
        self._replace = replace
        self._dry_run = dry_run
        name = parse_field("segment", values.name, name)
        self.segment = editor.definitions.get_fresh(name) or editor.prepare({"segment": name}, None)
        """As it was before the import."""
        self._time = max(editor.clock.now(), (self.segment.listed or 0) + 1)
        self._has_list = self.segment.listed is not None
        if self.segment.has_rule:
            warn(f'the segment "{name}" has a rule too, and whoever meets that is still in it')

    def parse(self, fields: Mapping[str, object]) -> str:
        given = [name for name in _KEYS if not is_blank(fields.get(name))]
        if not given:
            raise Invalid("userId", "or ip is required")
        if given[1:]:
            warn(f"rows that have both {given[0]} and {given[1]} were listed by {given[0]} alone")
        key: str = parse_field(given[0], _KEYS[given[0]], fields[given[0]])
        if self._erasures.erased_until(key) >= 0:
            raise Invalid("the row", "names a visitor who was erased")
        return key

    def store(self, items: Sequence[str]) -> list[bool | Invalid]:
        name = self.segment.id
        added = {key: row.segments.get(name) for key, row in self._users.get(set(items)).items()}
        members = {key for key, at in added.items() if at == self._time or self.segment.lists(at)}
        marked = set(items) if self._replace else set(items) - members
        outcomes: list[bool | Invalid] = []
        for key in items:
            outcomes.append(key not in members)
            members.add(key)
        if not self._dry_run:
            if not self._has_list:
                self._begin_list()
            self._users.add_to_segment(marked, name, self._time)
        return outcomes

    def complete(self, counts: LoadCounts) -> None:
        """Call it once every file is read. Until then, a replaced list still holds."""
        if counts.rejected and counts.rejected == counts.read:
            if self._replace and self._has_list:
                warn("every row was rejected, so the list was not replaced")
        elif not self._dry_run and (self._replace or not self._has_list):
            self._begin_list()

    def finish(self) -> None:
        if not self._dry_run:
            wait_for_workers(self._editor.feed, self._editor.announce([self.segment.id]))

    def _begin_list(self) -> None:
        fields = {"listed": self._time}
        if not self._editor.merge(self.segment.id, fields):
            self._editor.replace(self.segment.id, fields)
        self._has_list = True
