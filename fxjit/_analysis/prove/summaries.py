"""Covers all the rounds of a loop at once, by an invariant: a range for each thing that changes.

Each pass runs one round from the ranges so far. Those that it outgrows are widened. Once they
hold, what the round needs of them holds too, so they are narrowed again.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fxjit._analysis.prove import recurrences
from fxjit._analysis.prove.findings import Analysis, Log
from fxjit._analysis.prove.forms import IN_A_ROW, new_symbols
from fxjit._analysis.prove.memory import (
    Arrival,
    Buffer,
    Contents,
    Datum,
    Pointer,
    State,
    everywhere,
    wider,
)
from fxjit._analysis.prove.reach import Reach
from fxjit._analysis.prove.recurrences import Carried, Frame
from fxjit._analysis.prove.resuming import Cell, Resumption
from fxjit._analysis.prove.values import (
    Number,
    Range,
    Root,
    Value,
    are_same,
    ends,
    hull,
    next_serial,
    unknown,
    within,
)
from fxjit._analysis.prove.windows import Window, window_of

Exits = list[tuple[Any, Arrival]]  # each with where it leads
Round = Callable[[State, list[Datum], Number], tuple[Arrival | None, Exits]]  # it gets the index

_MOST_CELLS = 2048  # of one array, that each have a range of their own
_NARROWINGS = 3


class _Pass(NamedTuple):
    carried: dict[Hashable, Carried]
    back: Arrival | None
    exits: Exits
    log: Log
    counter: Number
    starts: dict[Hashable, Number]


@dataclass
class _Insight:
    """What is known beyond the ranges."""

    gains: dict[Hashable, Range] = field(default_factory=dict)  # since the entry
    keys: Sequence[Hashable] = ()
    frames: Sequence[Frame] = ()
    reach: Reach | None = None


class Summary:
    """A key is a parameter's position, a buffer with a cell's, or a buffer that is one blur.

    `limits` are those of the parameters. With `indices`, the loop has at most those rounds left.
    If `is_sure_to_finish`, it has just those, unless one of them leaves it.
    With a `resumption`, the start of a round also stands for the end of the last one.
    """

    def __init__(
        self,
        analysis: Analysis,
        entry: Arrival,
        limits: Sequence[Range],
        round: Round,
        indices: Range | None = None,
        is_sure_to_finish: bool = False,
        resumption: Resumption | None = None,
    ) -> None:
        self.is_sure_to_finish, self.resumption = is_sure_to_finish, resumption
        self.resumed: dict[Hashable, Cell] = {}
        self.analysis, (self.state, self.given), self.limits = analysis, entry, limits
        self.round, self.indices, self.age = round, indices, next_serial()
        self.entries: dict[Hashable, Number] = {}
        self.ranges: dict[Hashable, Range] = {}
        self.targets: dict[int, frozenset[Buffer]] = {}
        self.stand_ins: dict[Any, Buffer] = {}  # for the arrays that earlier rounds made
        self.windows: dict[Buffer, Window] = {}
        self.widenings: Counter[Hashable] = Counter()
        self.is_settled: set[Hashable] = set()  # whose needs do not grow with their ranges
        self.passes = 0

    def run(self) -> tuple[Arrival | None, Exits]:
        """How any round ends: by coming round, and by leaving."""
        while True:
            last = self._pass(_Insight())
            is_whole = self._take_note(last)
            needs, insight = self._needs(last)
            if not self._widen(needs) and is_whole:
                break
        for _ in range(_NARROWINGS):
            narrower = {key: _common(x, needs.get(key, x)) for key, x in self.ranges.items()}
            is_gain = any(_is_much_less(x, self.ranges[key]) for key, x in narrower.items())
            is_changed, self.ranges = narrower != self.ranges, narrower
            if not is_gain:
                break
            needs, insight = self._needs(last := self._pass(_Insight()))
        if is_changed or insight.reach or insight.gains:
            last = self._pass(insight)
        return self._ended(last, insight)

    def _pass(self, insight: _Insight) -> _Pass:
        analysis, state, given = self.analysis, self.state.fork(), list(self.given)
        starts, state.gains = self._starts(state, insight), {}
        for key, span in self.ranges.items():
            if isinstance(key, Buffer):
                state.memory[key] = Contents({}, False, span)
                state.latest.pop(key, None)
                state.gains[key] = 0
        for key, (_, _, x) in starts.items():
            if isinstance(key, int):
                given[key] = Pointer(self.targets[key], x) if key in self.targets else x
            else:
                state.store(Pointer(frozenset(key[:1]), key[1] * key[0].item.size), x)
        index, self.passes = unknown(*self.indices) if self.indices else 0, self.passes + 1
        outer, analysis.log, analysis.depth = analysis.log, Log(), analysis.depth + 1
        back, exits = self.round(state, given, index)
        log, analysis.log, analysis.depth = analysis.log, outer, analysis.depth - 1
        analysis.spend(40 * len(starts))
        carried = {
            key: Carried(ends(self.entries[key]), *x, self._at(back, key))
            for key, x in (starts.items() if back else ())
        }
        return _Pass(carried, back, exits, log, index, {key: x[2] for key, x in starts.items()})

    def _starts(self, state: State, insight: _Insight) -> dict[Any, tuple[Frame, int, Number]]:
        found, first = {}, new_symbols()
        if insight.reach:
            insight.reach.first = first
        places = {key: n for n, key in enumerate(insight.keys)}
        assert len(places) <= IN_A_ROW
        for key, (low, high) in self.ranges.items():
            if isinstance(key, Buffer):
                continue
            frame, symbol = Frame.around(low, high), new_symbols()
            if insight.reach and key in places:
                frame, symbol = insight.frames[places[key]], first + places[key]
                form = frame.form(symbol, (insight.reach,))
            else:
                form = frame.form(symbol)
            start: Number = Value(low, high, form, ((Root(low, high), 1),), 0)
            if key in insight.gains and key not in places:
                parts = self.entries[key], unknown(*insight.gains[key])
                start = within(state.sum([(1, x) for x in parts]), low, high)
            found[key] = frame, symbol, start if low < high else low
        return found

    def _at(self, arrival: Any, key: Any) -> Number:
        state, given = arrival
        x = given[key] if isinstance(key, int) else state.cell(*key)
        return state.seen(x.offset if isinstance(x, Pointer) else x or 0)  # type: ignore[no-any-return]

    def _take_note(self, last: _Pass) -> bool:
        """Of what the round has changed. False if any of that is news."""
        if last.back is None:
            return True
        before = len(self.entries), dict(self.targets), dict(self.ranges)
        for n, x in enumerate(last.back[1]):
            if x is not self.given[n] and x != self.given[n]:
                self._track(n, self._at((self.state, self.given), n))
            if n in self.entries and isinstance(x, Pointer):
                old = self.targets.get(n) or getattr(self.given[n], "buffers", frozenset())
                self.targets[n] = old | {self._outlasting(y, last.back[0]) for y in x.buffers}
        self.windows = {}
        for buffer, pointers in self._stored_to(last.log).items():
            cells = {x.offset for x in pointers}
            if buffer in self.ranges:
                continue
            if (
                all(x.buffer and isinstance(x.offset, int) for x in pointers)
                and len(cells) <= _MOST_CELLS
            ):
                for n in sorted(x // buffer.item.size for x in cells):  # type: ignore[operator]
                    if n in everywhere(buffer):
                        self._track((buffer, n), self.state.cell(buffer, n) or 0)
            elif (
                window := window_of(buffer, last.log, last.counter, self.age)
            ) and not self._cells(buffer):
                self.windows[buffer] = window
            else:
                self._blur(buffer, self.state.span(buffer, everywhere(buffer)) or (0, 0))
        return before == (len(self.entries), self.targets, self.ranges)

    def _stored_to(self, log: Log) -> dict[Buffer, list[Pointer]]:
        found: dict[Buffer, list[Pointer]] = {}
        for pointer, stored in log.accesses:
            for buffer in sorted(pointer.buffers, key=lambda x: x.serial) if stored else ():
                if buffer.serial < self.age or buffer in self.ranges:
                    found.setdefault(buffer, []).append(pointer)
        return found

    def _track(self, key: Hashable, entry: Number) -> None:
        if key not in self.entries:
            if self.resumption and (cell := self.resumption.cell_of(entry)):
                self.resumed[key], entry = cell, State().cell(*cell) or 0
            self.entries[key], self.ranges[key] = entry, ends(entry)

    def _cells(self, buffer: Buffer) -> list[Hashable]:
        return [x for x in self.ranges if isinstance(x, tuple) and x[0] is buffer]

    def _blur(self, buffer: Buffer, entry: Range) -> None:
        for key in self._cells(buffer):
            del self.ranges[key]
        self._track(buffer, unknown(*entry))

    def _outlasting(self, buffer: Buffer, state: State) -> Buffer:
        if buffer.serial < self.age or buffer in self.ranges:
            return buffer
        stand_in = self.stand_ins.setdefault(buffer.item, Buffer(buffer.item, None, is_many=True))
        self._track(stand_in, unknown(*state.span(buffer, everywhere(buffer)) or (0, 0)))
        return stand_in

    def _needs(self, last: _Pass) -> tuple[dict[Hashable, Range], _Insight]:
        """Where each is at the start of any round, given that the pass covered those before."""
        needs = {key: ends(self.entries[key]) for key in self.ranges}
        insight = _Insight()
        rounds = self.indices and self.indices[1] - self.indices[0] + bool(self.resumption)
        self.is_settled.clear()
        carried = {key: x for key, x in last.carried.items() if key in needs}
        for key, x in carried.items():
            needs[key], better = recurrences.novel(x), recurrences.decayed(x)
            if key in self.resumed:  # its rounds have no limit, and its entry was long ago
                self._improve(needs, key, better)
                continue
            if rounds is not None and (gain := recurrences.gain(x)):
                insight.gains[key] = low, high = min(gain[0], 0) * rounds, max(gain[1], 0) * rounds
                better = x.entry[0] + low, x.entry[1] + high
            self._improve(needs, key, better)
            self._improve(needs, key, last.back and self._as_a_sum(x, last.back[0]))
        # What starts afresh in each call is only noise to what goes on.
        resumed = {key: x for key, x in carried.items() if key in self.resumed}
        if found := recurrences.coupled(resumed or carried):
            insight.keys, insight.reach = found
            insight.frames = [carried[x].frame for x in insight.keys]
            for key, span in zip(
                insight.keys, recurrences.reached(found[1], insight.frames), strict=True
            ):
                self._improve(needs, key, span)
            self.analysis.spend(found[1].work)
        for key, span in self._blurred(last):
            needs[key] = hull(needs[key], span)
        return needs, insight

    def _as_a_sum(self, x: Carried, back: State) -> Range | None:
        """Where it stays, if each round adds to it a multiple of what an array's items gain."""
        change = back.minus(x.end, x.start)
        for buffer, gain in back.gains.items():
            if (
                isinstance(change, Value)
                and isinstance(gain, Value)
                and buffer.length
                and not buffer.is_many
            ):
                factor, first = (
                    change.scale // gain.scale,
                    self.state.span(buffer, everywhere(buffer)),
                )
                if first and are_same(change, back.sum([(factor, gain)])):
                    low, high = self.ranges[buffer]
                    moves = [buffer.length * factor * y for y in (low - first[1], high - first[0])]
                    return x.entry[0] + min(moves), x.entry[1] + max(moves)
        return None

    def _improve(self, needs: dict[Hashable, Range], key: Hashable, better: Range | None) -> None:
        """While the range is still too small, it goes all the way at once."""
        if better and _common(needs[key], self.ranges[key]) == needs[key]:
            needs[key] = _common(needs[key], better)
        elif better:
            needs[key] = _common(
                better, needs[key] if key in self.is_settled else self._limits(key)
            )
            self.is_settled.add(key)

    def _blurred(self, last: _Pass) -> list[tuple[Buffer, Range]]:
        """What comes to each array that is one blur."""
        found = [(y, x) for pointer, x in last.log.accesses if x for y in pointer.buffers]
        for pointer in (x for x in (last.back[1] if last.back else ()) if isinstance(x, Pointer)):
            assert last.back
            for made in (
                x for x in pointer.buffers if x.serial > self.age and x not in self.ranges
            ):
                if (
                    span := last.back[0].span(made, everywhere(made))
                ) and made.item in self.stand_ins:
                    found.append((self.stand_ins[made.item], span))
        return [x for x in found if x[0] in self.ranges]

    def _limits(self, key: Any) -> Range:
        if isinstance(key, int):
            return self.limits[key]
        return (key if isinstance(key, Buffer) else key[0]).item.range

    def _widen(self, needs: dict[Hashable, Range]) -> bool:
        old = dict(self.ranges)
        for key, span in old.items():
            limits, own = self._limits(key), list(span)
            for side, sign in enumerate((-1, 1)):
                if sign * (need := _common(needs[key], limits)[side]) > sign * span[side]:
                    self.widenings[key, side] += 1
                    further = self._further(
                        key, sign, sign * need, sign * limits[side], self.widenings[key, side]
                    )
                    own[side] = sign * min(further, sign * limits[side])
            self.ranges[key] = own[0], own[1]
        if self.passes == 5 and self.ranges != old:
            self._fill_delay_lines()
        return self.ranges != old

    def _further(self, key: Hashable, sign: int, need: int, limit: int, times: int) -> int:
        if key in self.is_settled and times <= 8:
            return need + (abs(need) >> 12 - times) + 1
        tests = (sign * x - y for x in self.analysis.thresholds for y in (0, 1))
        threshold = min(
            (x for x in tests if x >= need), default=limit // 4 if need <= limit // 4 else limit
        )
        if times <= 4:
            return need if times <= 2 else min(threshold, need + abs(need) + 1)
        return (
            threshold if times <= 8 else limit // 4 if need <= limit // 4 and times == 9 else limit
        )

    def _fill_delay_lines(self) -> None:
        """What moves on by a cell a round would take a pass for each."""
        spans: dict[Buffer, Any] = {}
        cells = [(key, x) for key, x in self.ranges.items() if isinstance(key, tuple)]
        for key, span in cells:
            spans[key[0]] = wider(spans.get(key[0]), span)
        counts = Counter(key[0] for key, (low, high) in cells if low == high)
        self.ranges |= {
            key: spans[key[0]] for key, (low, high) in cells if low == high and counts[key[0]] > 8
        }

    def _ended(self, last: _Pass, insight: _Insight) -> tuple[Arrival | None, Exits]:
        self.analysis.log.take(last.log)
        if self.resumption:
            pairs = ((self.resumed.get(key), x) for key, x in last.starts.items())
            self.resumption.claims += ((cell, x) for cell, x in pairs if cell)
        if not self.analysis.depth:
            self.analysis.log.accesses.clear()
        for key, x in last.carried.items():
            is_at_a_limit = set(self.ranges[key]) & set(self._limits(key)) - {0}
            if is_at_a_limit and isinstance(x.end, Value) and key not in insight.keys:
                self.analysis.drifts[x.symbol] = x.end.form
        for buffer, older in self.windows.items():
            window = window_of(buffer, last.log, last.counter, self.age) or older
            for _, (state, _) in last.exits:
                window.blur(state, buffer)
            if last.back:
                window.finish(last.back[0], self.state, buffer, self.is_sure_to_finish)
        for state, _ in [*(x for _, x in last.exits), *filter(None, [last.back])]:
            state.gains = {}  # which were of one round
        return last.back, last.exits


def _common(a: Range, b: Range) -> Range:
    return max(a[0], b[0]), min(a[1], b[1])


def _is_much_less(part: Range, whole: Range) -> bool:
    return 64 * (part[1] - part[0]) < 63 * (whole[1] - whole[0])
