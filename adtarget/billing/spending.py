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
    """Follows the catalogue's topic, and passes each change on to the catalogue."""

    def __init__(self, catalogue: Catalogue, accounts: Accounts) -> None:
        self._catalogue = catalogue
        self._accounts = accounts
        self._held: dict[str, Account] = {}

    def refusal(self, ad: Ad, day: str) -> str | None:
        return self._held.get(ad.id, _NOTHING).refusal(ad, day)

    def reload(self) -> None:
        self._catalogue.reload()
        every = self._accounts.scan()
        self._held = {key: spent for key, spent in every if has_budget(self._catalogue.get(key))}

    def update(self, ids: Collection[str]) -> None:
        self._catalogue.update(ids)
        budgeted = [ad_id for ad_id in ids if has_budget(self._catalogue.get(ad_id))]
        self._held.update(self._accounts.get(budgeted))
