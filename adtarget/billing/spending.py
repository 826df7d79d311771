"""What budgeted ads have spent, so that a push needs no read to know it.

It is read again when an ad changes or a budget runs out, and between those it may be too low.
"""

from collections.abc import Collection

from adtarget.catalogue.index import Catalogue
from adtarget.domain.ads import Ad
from adtarget.domain.billing import Account
from adtarget.storage.tables.accounts import Accounts

_NOTHING = Account()


def has_budget(ad: Ad | None) -> bool:
    return ad is not None and (ad.budget is not None or ad.daily_budget is not None)


class Spending:
    """Ads and their spend share one topic of the feed, so this also updates the catalogue."""

    def __init__(self, catalogue: Catalogue, accounts: Accounts[Account]) -> None:
        self._catalogue = catalogue
        self._accounts = accounts
        self._held: dict[str, Account] = {}

    def account_of(self, ad_id: str) -> Account:
        return self._held.get(ad_id, _NOTHING)

    def reload(self) -> None:
        self._catalogue.reload()
        every = self._accounts.scan()
        self._held = {key: spent for key, spent in every if has_budget(self._catalogue.get(key))}

    def update(self, ids: Collection[str]) -> None:
        self._catalogue.update(ids)
        budgeted = [ad_id for ad_id in ids if has_budget(self._catalogue.get(ad_id))]
        self._held.update(self._accounts.get(budgeted))
