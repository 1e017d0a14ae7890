"""One stream in pieces, from a player to another who comes back: a state, and each tick since."""

from collections.abc import Iterator, Sequence

from fxjit.sim._net.audit import Ledger
from fxjit.sim._net.game import Copy, Game
from fxjit.sim._net.rows import packed_rows, rows_in
from fxjit.sim._net.wire import ROOM, Header, Hello, Piece
from fxjit.sim._rows import Row

_PIECES_A_SECOND = 1000
_CATCHING_UP = 3  # pieces more, for each that new ticks add
_BURST = 48  # pieces, so that a socket's buffer takes them
_IN_FLIGHT = 8192
_OVERTAKEN_MS = 60  # a piece is lost once one that left so much later has come
_OUTAGE_SECONDS = 0.5
_TIMEOUTS_KEPT = 4  # without progress
_MOST_BACKLOG = 64 << 20  # bytes, beside four times the state's
_LENGTH_BYTES = 4  # before each tick's rows
_NEAR, _FAR = 30, 120  # ticks behind the donor


class Upload:
    def __init__(self, asker: Header, ledger: Ledger, state: bytes, now: float) -> None:
        self.session, self.serial = asker.session, asker.serial  # of the newest `Hello`
        self.tick = self.last_tick = ledger.tick
        self.chain, self.most_bytes = ledger.chain, _MOST_BACKLOG + 4 * len(state)
        self.first, self.data = 0, bytearray(state)  # from that piece on
        self.held = self.arrived = self.stamp = 0  # as the other last said
        self.stamps: dict[int, int] = {}  # of the pieces that are on their way
        self.began = self.heard = self.progressed = self.filled = now
        self.allowance: float = _BURST

    def add(self, rows: Sequence[Row]) -> None:
        data = packed_rows(rows)
        self.data += len(data).to_bytes(_LENGTH_BYTES, "little") + data
        self.last_tick += 1
        self.allowance += _CATCHING_UP * len(data) / ROOM

    def hear(self, hello: Hello, serial: int, now: float) -> bool:
        """False if the other has lost what it held, and needs a new upload."""
        if serial < self.serial:
            return True
        self.serial = serial
        is_ours, end = hello.tick == self.tick, self.first * ROOM + len(self.data)
        held = hello.held if is_ours else 0
        if not self.held <= held <= end:
            return False
        if held > self.held or held == end:
            self.held, self.progressed = held, now
        del self.data[: (held // ROOM - self.first) * ROOM]
        self.first, self.heard = held // ROOM, now
        if is_ours:
            self.arrived, self.stamp = int.from_bytes(hello.arrived, "little"), hello.stamp
        return True

    def is_wanted(self, now: float) -> bool:
        return now - self.heard < _OUTAGE_SECONDS

    def is_alive(self, now: float, timeout: float) -> bool:
        return now - self.progressed < _TIMEOUTS_KEPT * timeout and len(self.data) < self.most_bytes

    def pieces(self, now: float, view: int, common: int) -> Iterator[Piece]:
        """The last one is short, and goes in every frame."""
        stamp, whole = int((now - self.began) * 1000) % 2**32, len(self.data) // ROOM
        for n in [*self._due(now, stamp, whole), whole]:
            data = bytes(self.data[n * ROOM : (n + 1) * ROOM])
            number = self.first + n
            yield Piece(self.tick, self.chain, number, stamp, self.last_tick, view, common, data)

    def _due(self, now: float, stamp: int, whole: int) -> Iterator[int]:
        self.allowance += min((now - self.filled) * _PIECES_A_SECOND, _BURST)
        self.filled, lost = now, self.stamp - _OVERTAKEN_MS
        self.stamps = {n: at for n, at in self.stamps.items() if at > lost}
        lacking = ~self.arrived & (1 << min(whole, _IN_FLIGHT)) - 1
        while lacking and self.allowance >= 1 and self.is_wanted(now):
            n = (lacking & -lacking).bit_length() - 1
            lacking &= lacking - 1
            if self.first + n not in self.stamps:
                self.stamps[self.first + n] = stamp
                self.allowance -= 1
                yield n
        self.allowance = min(self.allowance, 1)


class Download:
    """It runs a copy of the game on the ticks as they come."""

    def __init__(self, game: Game, tick: int, chain: int) -> None:
        self.game, self.tick, self.chain = game, tick, chain
        self.held = self.stamp = 0
        self.unused = bytearray()  # of the state, or of a tick, that is not yet whole
        self.early: dict[int, bytes] = {}  # whole pieces that follow a gap
        self.arrived = 0  # a bit for each of those, from the piece that `held` is in
        self.last_tick = tick  # the donor's
        self.copy: Copy | None = None
        self.ledger: Ledger | None = None  # with the copy

    @property
    def is_near(self) -> bool:
        """A stream with losses always lags, so the margin grows as it runs."""
        if self.ledger is None:
            return False
        margin = min(_NEAR + (self.ledger.tick - self.tick) // 8, _FAR)
        return self.last_tick - self.ledger.tick <= margin

    def take(self, piece: Piece) -> bool:
        """False if the stream is malformed."""
        self.stamp = max(self.stamp, piece.stamp)
        self.last_tick = max(self.last_tick, piece.last_tick)
        ahead = piece.number - self.held // ROOM
        if 0 < ahead < _IN_FLIGHT and len(piece.data) == ROOM:
            self.early[piece.number] = piece.data
            self.arrived |= 1 << ahead
        elif ahead == 0:
            data = piece.data[self.held % ROOM : ROOM]
            while data:
                self.unused += data
                self.held += len(data)
                self.arrived >>= self.held % ROOM == 0
                data = self.early.pop(self.held // ROOM, b"")
        return self._run()

    def arrivals(self) -> bytes:
        return self.arrived.to_bytes(-(-self.arrived.bit_length() // 8), "little")

    def _run(self) -> bool:
        game, unused = self.game, self.unused
        if self.copy is None and len(unused) >= game.state_bytes:
            self.copy = game.copy_from(unused[: game.state_bytes])
            self.ledger = Ledger(self.tick, self.chain, self.copy.flat.checksums())
            del unused[: game.state_bytes]
        while self.copy and self.ledger and len(unused) >= _LENGTH_BYTES:
            size = int.from_bytes(unused[:_LENGTH_BYTES], "little")
            if size > game.players * (9 * game.width + 4):
                return False
            if len(unused) < (end := _LENGTH_BYTES + size):
                break
            rows = rows_in(unused[_LENGTH_BYTES:end], game.width)
            if rows is None or len(rows) != game.players:
                return False
            self.copy.step(rows)
            self.ledger.add(self.copy.flat.checksums())
            del unused[:end]
        return True
