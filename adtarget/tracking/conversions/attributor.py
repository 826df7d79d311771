"""Finds the click that earned each purchase, whichever of the two arrives first.

Each is written to its buyer's rows before the other kind is read, so of two that arrive together at
least one finds the other. Every step can be repeated.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from adtarget.catalogue.index import Catalogue
from adtarget.domain import times
from adtarget.domain.attribution import CreditedClick, Touch, claim
from adtarget.domain.campaigns import CPA, HOUSE
from adtarget.domain.events import NOT_A_PERSON, PURCHASES, Event, click_id_of, is_return
from adtarget.domain.merchants import Merchant
from adtarget.domain.stored_event import StoredEvent
from adtarget.domain.visitors import user_key
from adtarget.storage.secrets import Secrets
from adtarget.storage.tables.ledger import Ledger
from adtarget.storage.tables.touches import Touches
from adtarget.tracking.conversions.order_writer import OrderWriter
from adtarget.visitors.erasure_filter import ErasureFilter

_UNDECLARED = Merchant("")
Claims = Iterator[tuple[Touch, CreditedClick | None]]


@dataclass(frozen=True, slots=True)
class Attributor:
    ledger: Ledger
    touches: Touches
    orders: OrderWriter
    catalogue: Catalogue
    erasures: ErasureFilter
    secrets: Secrets

    def attribute(self, batch: Iterable[StoredEvent]) -> None:
        shown = [s for s in map(self.erasures.stored, filter(_takes_part, batch)) if s]
        clicks, purchases = self._clicks_and_sales(shown)
        self.touches.add(clicks, purchases)
        fresh = {stored.key.decode() for stored in shown if _has_just_happened(stored)}
        late = [click for click in clicks if click.key not in fresh]
        claims: dict[str, list[CreditedClick]] = defaultdict(list)
        for purchase, found in (*self._claims_to(purchases), *self._claims_of(late)):
            if found:
                claims[purchase.key].append(found)
        best = {key.encode(): max(some, key=lambda c: c.rank) for key, some in claims.items()}
        self.orders.write(best, returns=[stored for stored in shown if is_return(stored.event)])

    def forget(self, batch: Sequence[StoredEvent]) -> None:
        """Remove what leads from a visitor to these events. What the clicks earned stays."""
        self.touches.remove(*self._clicks_and_sales(list(filter(_takes_part, batch))))

    def find_click(self, click_id: str) -> StoredEvent | None:
        return self.ledger.find(Event(0, event_id=f"click:{click_id}"))

    def _claims_to(self, purchases: Sequence[Touch]) -> Claims:
        windows = [self._days(purchase) for purchase in purchases]
        earlier = self.touches.clicks_before(purchases, windows)
        for purchase, days, clicks in zip(purchases, windows, earlier, strict=True):
            named = purchase.click_id and self.find_click(purchase.click_id)
            for click in (
                *filter(self._is_shown, clicks),
                *self._touches([named] if named else []),
            ):
                yield purchase, claim(click, purchase, days)

    def _claims_of(self, clicks: Sequence[Touch]) -> Claims:
        for click, purchases in zip(clicks, self.touches.purchases_after(clicks), strict=True):
            for purchase in filter(self._is_shown, purchases):
                yield purchase, claim(click, purchase, self._days(purchase))

    def _days(self, purchase: Touch) -> int:
        return (self.catalogue.merchants.get(purchase.comp) or _UNDECLARED).attribution_days

    def _is_shown(self, touch: Touch) -> bool:
        """An erased visitor's rows stay until the next purge."""
        markers = self.erasures.markers
        return not markers or all(
            touch.time > markers.get(name or "", -1) for name in (touch.user, touch.address)
        )

    def _clicks_and_sales(self, batch: Sequence[StoredEvent]) -> tuple[list[Touch], list[Touch]]:
        clicks = [stored for stored in batch if stored.event.type == "click"]
        sales = [s for s in batch if s.event.type in PURCHASES and not is_return(s.event)]
        return self._touches(clicks), self._touches(sales)

    def _touches(self, batch: Sequence[StoredEvent]) -> list[Touch]:
        hashed = self.secrets.hashed
        ads = self.catalogue.get_all_fresh({s.event.ad_id or "" for s in batch if not s.deal})
        touches = []
        for stored in batch:
            event, ad_id = stored.event, stored.event.ad_id or ""
            ad = ads.get(ad_id)
            touches.append(
                Touch(
                    stored.key.decode(),
                    event.time,
                    ad_id,
                    comp=stored.deal.comp if stored.deal else ad.merchant if ad else None,
                    user=event.user_id and hashed(user_key(event.user_id)),
                    address=event.ip and hashed(event.ip),
                    click_id=click_id_of(event) if event.type == "click" else event.click_id,
                    pays_commission=_pays_commission(stored),
                )
            )
        return touches


def _takes_part(stored: StoredEvent) -> bool:
    event = stored.event
    return (event.type == "click" or event.type in PURCHASES) and event.flag not in NOT_A_PERSON


def _has_just_happened(stored: StoredEvent) -> bool:
    """No purchase can follow such a click yet, so skip that read. The sweep settles a race."""
    is_dated_by_us = stored.live and stored.event.nonce
    return bool(stored.new and is_dated_by_us and stored.arrived - stored.event.time < times.SECOND)


def _pays_commission(click: StoredEvent) -> bool:
    deal = click.deal
    is_sold = bool(deal and deal.pricing == CPA and deal.priority != HOUSE)
    return (
        is_sold and click.live and click.event.bill is not False and click.bill.reason != "stopped"
    )
