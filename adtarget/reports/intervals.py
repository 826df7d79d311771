"""95% confidence intervals for click rates. Each impression counts as an independent trial."""

from math import hypot, sqrt

_Z = 1.96


def wilson(clicks: int, impressions: int) -> list[float]:
    rate, weight = min(1, clicks / impressions), _Z**2 / impressions
    margin = sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    return [round(max(0, rate + weight / 2 + side * margin) / (1 + weight), 6) for side in (-1, 1)]


def difference(rate: float, own: list[float], base_rate: float, base: list[float]) -> list[float]:
    """Newcombe's interval for `rate - base_rate`, from the two Wilson intervals."""
    gap = rate - base_rate
    below, above = (
        hypot(rate - own[0], base[1] - base_rate),
        hypot(own[1] - rate, base_rate - base[0]),
    )
    return [round(gap - below, 6), round(gap + above, 6)]
