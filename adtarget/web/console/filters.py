"""Template filters that format numbers for people."""

from decimal import Decimal

from babel.numbers import format_decimal

from adtarget.domain import times
from adtarget.web.console.pages import routes
from adtarget.web.context import app


@routes.app_template_filter()
def money(amount: Decimal | str) -> str:
    """At least two decimals, and never rounded: 1,234.50 or 0.000125."""
    return format_decimal(amount, "#,##0.00", locale="en", decimal_quantization=False)


@routes.app_template_filter()
def number(count: int) -> str:
    return f"{count:,}"


@routes.app_template_filter()
def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


@routes.app_template_filter()
def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"


@routes.app_template_filter()
def age(time: int) -> str:
    return duration(max(0, app.clock.now() - time) / times.SECOND)
