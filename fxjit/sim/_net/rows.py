"""One player's latest rows, without a gap."""

from collections.abc import Sequence

from fxjit.sim._net.wire import ROOM, packed_numbers

MOST_LEAD = 256  # of `window + delay`
KEPT = 4 * MOST_LEAD  # ticks: more than can lie between any two players
MOST_NUMBERS = 128  # in a row
_MOST_PACKETS = 32


class Rows:
    def __init__(self, width: int, start: int) -> None:
        self.width, self.start, self.end = width, start, start
        self.numbers: list[int] = []
        self.per_packet = ROOM // 8 // width

    def append(self, row: Sequence[int]) -> None:
        self.numbers += row
        self.end += 1
        if self.end - self.start > 2 * KEPT:
            del self.numbers[: KEPT * self.width]
            self.start += KEPT

    def packed(self, first: int) -> bytes:
        """As many as one packet takes."""
        at = (first - self.start) * self.width
        return packed_numbers(self.numbers[at : at + self.per_packet * self.width])

    def firsts(self, first: int) -> range:
        """The tick with which each packet begins, for the rows from `first` on."""
        return range(max(first, self.start), self.end, self.per_packet)[:_MOST_PACKETS]
