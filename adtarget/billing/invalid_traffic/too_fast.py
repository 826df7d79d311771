"""`tooFast`: a click on an ad of the page tag that comes before a person could have read it."""

from adtarget.domain import times


def refusal(served: int, clicked: int, fastest_seconds: float) -> str | None:
    # A click before its ad was served means that two machines' clocks differ, and proves nothing.
    return "tooFast" if 0 <= clicked - served < fastest_seconds * times.SECOND else None
