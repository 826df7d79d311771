"""Warns when an ad is created with the id of a deleted one, whose spend it takes over."""

from collections.abc import Mapping

from adtarget.domain.ads import Ad
from adtarget.domain.billing import Account
from adtarget.domain.warnings import warn
from adtarget.storage.tables.accounts import Accounts


def warn_of_earlier_spend(
    accounts: Accounts[Account], old: Mapping[str, Ad], new: Mapping[str, Ad]
) -> None:
    for ad_id, account in accounts.get(new.keys() - old.keys()).items():
        if account.total:
            warn(
                f'an earlier ad with the id "{ad_id}" spent {account.total:f}, which counts toward'
                " this ad's budget; to start from nothing, use another id"
            )
