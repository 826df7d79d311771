"""Names that users give for ads, industries and merchants, checked against the catalogue."""

from collections.abc import Callable, Iterable, Sequence

from adtarget.catalogue.index import Catalogue
from adtarget.domain.ads import Ad
from adtarget.domain.errors import shorten
from adtarget.domain.warnings import nearest, warn


class MerchantSpellings:
    """Keeps `velo` from becoming a second merchant beside `Velo`. Where both exist, both stay."""

    def __init__(self, existing: Iterable[str]) -> None:
        self._existing = set(existing)
        self._by_folded = {name.casefold(): name for name in sorted(self._existing, reverse=True)}

    def of(self, name: str) -> str:
        """The existing spelling. A new name exists from then on."""
        if name in self._existing:
            return name
        spelling = self._by_folded.setdefault(name.casefold(), name)
        if spelling != name:
            warn(f'the merchant "{shorten(name)}" was taken as "{shorten(spelling)}", which exists')
        return spelling


def ads_of(catalogue: Catalogue, merchant: str) -> list[Ad]:
    """Of exactly that merchant, and not of one that differs from it in letter case."""
    return [ad for ad in catalogue.of_merchant(merchant) if ad.merchant == merchant]


def merchant_spelling(catalogue: Catalogue, name: str) -> str:
    if any(ad.merchant == name for ad in catalogue.of_merchant(name)):
        return name
    return MerchantSpellings(ad.merchant for ad in catalogue.of_merchant(name)).of(name)


def listed_ads(catalogue: Catalogue, given: Iterable[str]) -> list[str]:
    ids = _split(given, catalogue.get)
    for ad_id in ids:
        if len(catalogue) and not catalogue.get(ad_id):
            warn(f'there is no ad "{shorten(ad_id)}" in the catalogue')
    return ids


def listed_industries(catalogue: Catalogue, given: Iterable[str]) -> list[str]:
    industries = _split(given, catalogue.in_industry)
    for industry in industries:
        warn_unless_industry(catalogue, industry)
    return industries


def listed_own(ads: Iterable[Ad], kind: str, given: Sequence[str]) -> list[str]:
    """Ids or industries that a merchant gave. Its warnings tell nothing of other merchants' ads."""
    if not given:
        return []
    fold = str.casefold if kind == "industry" else str
    own = {fold(getattr(ad, kind)) for ad in ads}
    listed = _split(given, lambda name: fold(name) in own)
    for name in listed:
        if fold(name) not in own:
            warn(f'no ad of yours has the {kind} "{shorten(name)}"')
    return listed


def warn_unless_industry(catalogue: Catalogue, name: str) -> None:
    if not catalogue.in_industry(name):
        _warn_of_no_ads(catalogue, "industry", name)


def warn_unless_merchant(catalogue: Catalogue, name: str) -> None:
    if not any(ad.merchant == name for ad in catalogue.of_merchant(name)):
        _warn_of_no_ads(catalogue, "merchant", name)


def _warn_of_no_ads(catalogue: Catalogue, kind: str, name: str) -> None:
    # An empty catalogue may be one that has not loaded yet.
    if len(catalogue):
        hint = nearest(name, catalogue.names(kind))
        warn(f'no ad in the catalogue has the {kind} "{shorten(name)}"{hint}')


def _split(given: Iterable[str], exists: Callable[[str], object]) -> list[str]:
    """Each value is a list with commas, unless something has that very name."""
    parts = (part for value in given for part in ([value] if exists(value) else value.split(",")))
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))
