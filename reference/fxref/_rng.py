"""The twin of Rng."""


class Rng:
    """PCG32 (XSH RR), as M. E. O'Neill published it."""

    def __init__(self, seed: int, stream: int = 0) -> None:
        self.state, self.increment = 0, (2 * stream + 1) % 2**64
        self.next_u32()
        self.state = (self.state + seed) % 2**64
        self.next_u32()

    def next_u32(self) -> int:
        old = self.state
        self.state = (old * 6364136223846793005 + self.increment) % 2**64
        bits = f"{(((old >> 18) ^ old) >> 27) % 2**32:032b}"
        kept = 32 - (old >> 59)
        return int(bits[kept:] + bits[:kept], 2)

    def below(self, n: int) -> int:
        if n <= 0:
            raise ValueError("an empty range")
        while True:
            draw, span = self.next_u32(), 2**32
            if n > span:
                draw, span = draw * span + self.next_u32(), 2**64
            if draw >= span % n:
                return draw % n

    def uniform(self, low: int, high: int) -> int:
        """On raw values."""
        return low + self.below(high - low)
