"""Compares checksums with another player, and on a mismatch finds the first tick and its fields."""

import struct
from collections.abc import Sequence

from xxhash import xxh3_64_intdigest

from fxjit.sim._net.rows import KEPT

CHAINS = 0xFFFF  # in place of a first field: each tick's chain is wanted
_AT_ONCE = 256


class Ledger:
    """A tick's *chain* hashes its checksums and the chain before, so no mismatch can heal."""

    def __init__(self, tick: int, chain: int, checksums: bytes) -> None:
        self.tick, self.chain = tick, chain
        self.chains, self.checksums = {tick: chain & 0xFFFFFFFF}, {tick: checksums}

    def add(self, checksums: bytes) -> None:
        tick = self.tick = self.tick + 1
        self.chain = xxh3_64_intdigest(checksums, self.chain)
        self.chains[tick], self.checksums[tick] = self.chain & 0xFFFFFFFF, checksums
        if self.chains.pop(tick - KEPT, None) is not None:
            del self.checksums[tick - KEPT]

    def answer(self, tick: int, first_field: int) -> list[int]:
        """32 bits of each. It is empty for a tick that is forgotten."""
        if tick not in self.chains:
            return []
        if first_field == CHAINS:
            return [self.chains[x] for x in range(tick, self.tick + 1)[:_AT_ONCE]]
        whole = self.checksums[tick][8 * first_field : 8 * (first_field + _AT_ONCE)]
        return [low for low, _ in struct.iter_unpack("<II", whole)]


class Audit:
    def __init__(self, ledger: Ledger, first: int) -> None:
        self.ledger, self.unchecked = ledger, first  # all the ticks before are alike
        self.claim: tuple[int, int] | None = None  # the other's tick and chain, until ours is there
        self.wrong: int | None = None  # the earliest tick known to differ
        self.field = CHAINS
        self.fields: list[int] = []  # that differ
        self.is_over = False

    def hear(self, tick: int, chain: int) -> None:
        if self.claim is None:  # a later one could stay ahead for ever
            self.claim = tick, chain

    def compare(self) -> None:
        if self.claim and self.claim[0] <= self.ledger.tick:
            (tick, chain), self.claim = self.claim, None
            if self.wrong is None and tick >= self.unchecked:
                if self.ledger.chains.get(tick, chain) == chain:
                    self.unchecked = tick + 1
                else:
                    self.wrong = tick

    def question(self) -> tuple[int, int] | None:
        return None if self.wrong is None or self.is_over else (self.unchecked, self.field)

    def take(self, tick: int, field: int, theirs: Sequence[int], field_count: int) -> bool:
        """Returns whether that ends the search."""
        if (tick, field) != self.question():
            return False
        pairs = list(zip(self.ledger.answer(tick, field), theirs, strict=False))
        differing = [n for n, (a, b) in enumerate(pairs) if a != b]
        if field != CHAINS:
            self.fields += (field + n for n in differing)
            self.field += len(pairs)
        elif differing:
            self.wrong = self.unchecked = tick + differing[0]
            self.field = 0
        else:
            self.unchecked += len(pairs)
        self.is_over = not pairs or field_count <= self.field < CHAINS
        return self.is_over
