"""How large a slot's frame is, and how many ads it holds.

None of it depends on the visitor or on the ads, since the page can measure the frame.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from adtarget.web.public.drawing import Size

GAP = 6
USUAL_WIDTH = 300
_USUAL_ADS = 3
_USUAL_ROW = 104
_LEAST_CELL = 220, 72
"""Where several ads share a slot, each has at least this much."""


class Layout(NamedTuple):
    box: Size
    places: int
    sold_as: Size | None
    """The slot's stated size, which no ad may exceed. A narrow screen makes `box` smaller."""

    def columns(self, ads: int) -> int:
        return min(ads, _how_many(self.box[0], _LEAST_CELL[0]))

    def cell(self, ads: int) -> Size:
        """The room for each of so many ads."""
        columns = self.columns(ads)
        rows = ceil(ads / columns)
        return (self.box[0] + GAP) // columns - GAP, (self.box[1] + GAP) // rows - GAP


def lay_out(
    sizes: Sequence[Size], limit: int | None, width: int | None, height: int | None
) -> Layout:
    """`sizes` are the slot's or its placement's. `width` and `height` are the page's room."""
    sold_as = None
    if sizes:
        fitting = [size for size in sizes if size[0] <= (width or size[0])] or [min(sizes)]
        sold_as = max(size[0] for size in fitting), max(size[1] for size in fitting)
        box = min(sold_as[0], width or sold_as[0]), min(sold_as[1], height or sold_as[1])
    else:
        width = width or USUAL_WIDTH
        rows = ceil((limit or _USUAL_ADS) / _how_many(width, _LEAST_CELL[0]))
        box = width, height or rows * _USUAL_ROW
    room = _how_many(box[0], _LEAST_CELL[0]) * _how_many(box[1], _LEAST_CELL[1])
    return Layout(box, min(limit or (1 if sizes else _USUAL_ADS), room), sold_as)


def _how_many(length: int, each: int) -> int:
    return max((length + GAP) // (each + GAP), 1)
