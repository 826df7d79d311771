"""The tables, their families, and the version of the stored format."""

from typing import NamedTuple

from adtarget.domain.errors import Problem
from adtarget.storage.stores.base import Store, value_of

FORMAT_VERSION = 1

USER = "USER"
ADVERT = "ADVERT"
EVENT = "EVENT"
ACCOUNT = "ACCOUNT"
META = "META"
SKETCH = "SKETCH"

VALUE = b"m:value"
"""The one column of every META row."""


class Layout(NamedTuple):
    families: tuple[str, ...]
    splits: tuple[str, ...] = ()


TABLES = {
    USER: Layout(
        ("userProperty", "actionProperty"), ("12", "15", "18", "2", "21", "4", "7", "user:")
    ),
    ADVERT: Layout(("adProperty",)),
    EVENT: Layout(("e",), (*"123456789abcdef", "id:")),
    ACCOUNT: Layout(("a",), ("guard:", "guard:4", "guard:8", "guard:c")),
    META: Layout(("m",)),
    SKETCH: Layout(("s",), ("heavy:", "interest:", "shown:", "shown:8", "sources:")),
}


def create_missing(store: Store) -> list[str]:
    """Create the tables that are missing and name them. One that exists is never altered."""
    missing = _missing_tables(store)
    for table in missing:
        store.create(table, TABLES[table].families)
    _check_format(store)
    return missing


def verify(store: Store) -> None:
    if missing := _missing_tables(store):
        raise Problem(
            f"{store} has no table {', '.join(missing)} that this user may read; run: adtarget"
            " init, or if the table exists, grant the user RW on it"
        )
    _check_format(store)


def shell_script() -> str:
    """HBase shell commands that create the tables pre-split."""
    lines = [
        "# Creates adtarget's tables, split into regions. Tables that exist are left alone.",
        "#   hbase shell -n schema/tables.hbase",
        "# To create them in a namespace, name it in ADTARGET_NAMESPACE.",
        "",
        "def unless_present",
        "  yield",
        "rescue => error",
        "  raise unless error.message =~ /already exists|ExistException/i",
        "end",
        "",
        "space = ENV['ADTARGET_NAMESPACE'].to_s",
        "unless_present { create_namespace space } unless space.empty?",
        "prefix = space.empty? ? '' : space + ':'",
    ]
    for table, layout in TABLES.items():
        parts = [f"prefix + '{table}'"]
        parts += [f"{{NAME => '{name}', VERSIONS => 1}}" for name in layout.families]
        if layout.splits:
            parts.append(f"{{SPLITS => {list(layout.splits)}}}")
        lines += ["", "unless_present do", "  create " + ",\n    ".join(parts), "end"]
    return "\n".join([*lines, "", "exit", ""])


def _missing_tables(store: Store) -> list[str]:
    present = store.tables()
    for table, layout in TABLES.items():
        for family in layout.families:
            if table in present and not store.has_family(table, family):
                raise Problem(
                    f"table {table} exists without the family {family}. If the table is meant for"
                    f" adtarget, run in the HBase shell: alter '{table}', '{family}'"
                )
    return [table for table in TABLES if table not in present]


def _check_format(store: Store) -> None:
    stored = value_of(store.get(META, [b"format"]).get(b"format"), VALUE)
    current = str(FORMAT_VERSION).encode()
    if stored is None:
        store.swap(META, b"format", VALUE, None, current)
    elif stored != current:
        raise Problem(
            f"{store} holds format {stored.decode(errors='replace')}, and this release reads"
            f" format {FORMAT_VERSION}; upgrade adtarget"
        )
