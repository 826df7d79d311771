"""Splits visitors between strategies, the same way on every worker and every day."""

from collections.abc import Sequence
from hashlib import blake2b


def arm_of(visitor: str, arms: Sequence[tuple[str, float]]) -> str:
    point = int.from_bytes(blake2b(visitor.encode(), digest_size=6).digest()) / 2**48
    point *= sum(weight for _, weight in arms)
    for name, weight in arms:
        if (point := point - weight) < 0:
            return name
    return arms[-1][0]
