from adtarget.settings import Settings
from adtarget.store.base import Store


def open_store(settings: Settings) -> Store:
    if settings.store:
        from adtarget.store.hbase import HBaseStore

        return HBaseStore(settings.store)
    from adtarget.store.sqlite import SQLiteStore

    return SQLiteStore(settings.home / "store.sqlite")
