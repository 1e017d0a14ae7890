"""Compares checksums with another player, and on a mismatch finds the first tick and its fields."""

from xxhash import xxh3_64_intdigest

from fxjit.sim._net.rows import KEPT

CHAINS = 0xFFFF  # in place of a first field: each tick's chain is wanted
_AT_ONCE = 256
_EVIDENCE_EVERY = 4  # ticks
_MOST_EVIDENCE = 8  # checkpoints, while it is not known when the other noticed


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

    def answer(self, tick: int, first_field: int) -> bytes:
        """The low half of each. It is empty for a tick that is forgotten."""
        if tick not in self.chains:
            return b""
        if first_field == CHAINS:
            ticks = range(tick, self.tick + 1)[:_AT_ONCE]
            return b"".join(self.chains[x].to_bytes(4, "little") for x in ticks)
        whole = self.checksums[tick][8 * first_field : 8 * (first_field + _AT_ONCE)]
        return b"".join(_halves(whole)[::2])


class Audit:
    noticed: int | None = None  # the confirmed tick when a mismatch first came up
    they_noticed: int | None = None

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
                    self.notice()

    def notice(self, theirs: int | None = None) -> int:
        if self.noticed is None:
            self.noticed = self.ledger.tick
        if theirs is not None:
            self.they_noticed = theirs
        return self.noticed

    def wants_state(self, tick: int) -> bool:
        """Both record the first round tick after both have noticed. Until it is known which that
        is, it may be any."""
        if self.noticed is None or tick % _EVIDENCE_EVERY:
            return False
        if self.they_noticed is None:
            return tick - self.noticed <= _EVIDENCE_EVERY * _MOST_EVIDENCE
        return 0 < tick - max(self.noticed, self.they_noticed) <= _EVIDENCE_EVERY

    def question(self) -> tuple[int, int] | None:
        return None if self.wrong is None or self.is_over else (self.unchecked, self.field)

    def take(self, tick: int, field: int, theirs: bytes, field_count: int) -> bool:
        """Returns whether that ends the search."""
        if (tick, field) != self.question():
            return False
        pairs = list(zip(_halves(self.ledger.answer(tick, field)), _halves(theirs), strict=False))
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


def _halves(data: bytes) -> list[bytes]:
    return [data[at : at + 4] for at in range(0, len(data), 4)]
