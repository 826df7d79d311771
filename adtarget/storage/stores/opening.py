from adtarget.domain.settings import Settings
from adtarget.storage.stores.base import Store


def open_store(settings: Settings) -> Store:
    if settings.store:
        from adtarget.storage.stores.hbase import HBaseStore

        return HBaseStore(settings.store)
    from adtarget.storage.stores.sqlite import SQLiteStore

    return SQLiteStore(settings.home / "store.sqlite")
