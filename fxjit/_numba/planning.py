"""Decides which of a function's loops get lanes, and says why the others do not."""

import math
import os
from dataclasses import dataclass, replace

from fxjit._ir.program import Line, Loop, Program, nested
from fxjit._ir.word import Int, bounds
from fxjit._llvm.target import target
from fxjit._loops import cost
from fxjit._loops.independence import only_adds, sharing
from fxjit._loops.iterations import HeldBack
from fxjit._loops.lanes import lane_loop
from fxjit._loops.slices import Threads, can_be_sliced, on_threads, sliced
from fxjit._numba.explanation import LoopReport
from fxjit._numba.translation.frames import Frame
from fxjit._numba.translation.loops import Translation, translated

_FEWEST_ITERATIONS = 5
_WORTH_TAKING_TURNS = 0.6  # of the time as written
_TIE = 1.35
_HEAVY_ROUND = 50  # cycles
_SHORT_ROUNDS = 8
_FEWEST_IN_A_GROUP = 3


@dataclass(frozen=True)
class Plan:
    translation: Translation
    program: Program
    fewest: int  # iterations, for it to be worth calling
    is_inlined: bool  # so that what its guards share can leave the loop around
    threads: Threads | None


class _Candidate:
    """A loop that could have lanes. Costs are for one iteration."""

    def __init__(self, frame: Frame, header: int, is_nested: bool) -> None:
        self.translation = translated(frame, header)
        iterations = self.iterations = self.translation.iterations
        if isinstance(iterations.count, int) and iterations.count < _FEWEST_ITERATIONS:
            raise _too_short(iterations.count, frame.line(header))
        self.rounds = iterations.count if isinstance(iterations.count, int) else cost.LONG
        self.sharing = sharing(iterations, frame.checks_indices or frame.watcher is not None)
        self.lanes = cost.lanes_for(iterations, target().register_lanes)
        self.as_written = cost.as_written(iterations, cost.LONG)
        # Heavy bodies are worth a group of which a few lanes work, and lose little to its masks.
        self.is_light = self.as_written <= cost.LIGHT
        self.is_inlined = is_nested and self.is_light
        is_threaded = frame.threads != 1 and not self.is_inlined and can_be_sliced(self.sharing)
        self.threads = frame.threads if is_threaded else 1
        self.program = self._built()
        self.once, group = cost.of_program(self.program, target().register_lanes, cost.LONG)
        self.on_lanes = group / self.lanes
        obstacle = self.sharing.obstacle
        if (
            obstacle
            and not only_adds(self.sharing)
            and self.on_lanes > _WORTH_TAKING_TURNS * self.as_written
        ):
            raise obstacle

    def _built(self) -> Program:
        lasts = [x.last for parts in self.translation.carried.values() for x in parts]
        if self.threads == 1:
            return lane_loop(self.sharing, self.lanes, lasts, _FEWEST_IN_A_GROUP, self.is_light)
        self.sliced = sliced(self.sharing, self.lanes, lasts, _FEWEST_IN_A_GROUP, self.is_light)
        return self.sliced.program

    def gain(self) -> float:
        return max(self.rounds * (self.as_written - self.on_lanes) - self.once, 0)

    def beats(self, inner_lanes: float) -> bool:
        """In a tie the outer loop wins, since an inner one may well be short; but not if its lanes
        lie across the rows, for then the outer one may well be, as a few channels are."""
        is_heavy = inner_lanes > _HEAVY_ROUND * cost.LONG
        if is_heavy or not cost.scatters_in_inner_loops(self.program):
            return self.on_lanes <= _TIE * inner_lanes
        return self.on_lanes * _TIE <= inner_lanes

    def for_short_inner_loops(self) -> bool:
        """Keeps it for the calls in which they are too short for lanes, if it gains then."""
        changes = self.iterations.changes()
        counts = [x.most for x in nested(self.iterations.body) if isinstance(x, Loop)]
        known = [x for x in counts if x is not None and not isinstance(x, int) and not changes(x)]
        group = cost.of_program(self.program, target().register_lanes, cost.SHORT).each
        if not known or group / self.lanes > _WORTH_TAKING_TURNS * cost.as_written(
            self.iterations, cost.SHORT
        ):
            return False
        are_short: Int = sum(x >= _SHORT_ROUNDS for x in known) == 0
        self.sharing = replace(self.sharing, guard=self.sharing.guard & are_short)
        self.program = self._built()
        return True

    def plan(self) -> Plan:
        to_gain = math.ceil((self.on_lanes * self.lanes + self.once) / self.as_written)
        fewest = self.lanes if self.is_light else min(max(to_gain, _FEWEST_IN_A_GROUP), self.lanes)
        threads = (
            None
            if self.threads == 1
            else on_threads(self.sliced, self.iterations, self.on_lanes, self.threads)
        )
        return Plan(self.translation, self.program, fewest, self.is_inlined, threads)


def plans(frame: Frame) -> dict[int, Plan]:
    """By header. The frame gets its reports and its gain."""
    candidates: dict[int, _Candidate] = {}
    obstacles: dict[int, HeldBack] = {}
    for header in frame.loops:
        try:
            is_nested = sum(header in blocks for blocks in frame.loops.values()) > 1
            candidates[header] = _Candidate(frame, header, is_nested)
        except HeldBack as obstacle:
            obstacles[header] = obstacle
    # A loop's own count comes from its iterator, but the loop around has seen how it was made.
    inner = [
        x for own in candidates.values() for x in nested(own.iterations.body) if isinstance(x, Loop)
    ]
    for header, own in list(candidates.items()):
        ends = [
            bounds(x.most)[1] for x in inner if x.line == frame.line(header) and x.most is not None
        ]
        own.rounds = min(own.rounds, max(ends, default=own.rounds))
        if own.rounds < _FEWEST_ITERATIONS:
            obstacles[header] = _too_short(candidates.pop(header).rounds, frame.line(header))
    chosen: set[int] = set()

    def children(header: int | None) -> list[int]:
        inside = [
            x for x in frame.loops if header is None or (x != header and x in frame.loops[header])
        ]
        return [x for x in inside if not any(x != y and x in frame.loops[y] for y in inside)]

    def choose(header: int) -> float:
        """Returns the cycles gained each time that the loop is run."""
        inner, own = sum(map(choose, children(header))), candidates.get(header)
        if own is None:
            return inner * cost.LONG
        inner += sum(x.gain for x in own.translation.helpers)
        within = chosen & frame.loops[header]
        if not (inner or within) or own.beats(own.as_written - inner):
            chosen.difference_update(within)
            chosen.add(header)
            for x in frame.loops[header] & frame.loops.keys() - {header}:
                if x in candidates:
                    obstacles[x] = HeldBack(
                        "has the lanes, and this loop runs in each of them", frame.line(header)
                    )
            return own.gain()
        if own.for_short_inner_loops():
            chosen.add(header)
        elif within:
            obstacles[header] = HeldBack(
                "is an inner loop that gains more from the lanes", min(map(frame.line, within))
            )
        else:
            obstacles[header] = HeldBack(
                "calls a helper whose own loop gains more from the lanes", frame.line(header)
            )
        return inner * own.rounds

    frame.gain = sum(map(choose, children(None)))
    reports = {}
    for header in sorted(frame.loops, key=frame.line):
        line, lanes = frame.line(header), candidates[header].lanes if header in chosen else 1
        reason = None if header in chosen else _reason(obstacles[header], line)
        # A `while` with a `continue` in it is two loops to Numba.
        key = line if frame.iterator_of(header) is None else header
        is_threaded = header in chosen and candidates[header].threads != 1
        reports[key] = LoopReport(line.file, line.number, lanes, is_threaded, reason)
    frame.reports = list(reports.values())
    return {header: candidates[header].plan() for header in chosen}


def _too_short(count: int, line: Line) -> HeldBack:
    return HeldBack(f"has no more than {count} iterations", line)


def _reason(obstacle: HeldBack, loop: Line) -> str:
    line = obstacle.line or loop
    elsewhere = "" if line.file == loop.file else f" of {os.path.basename(line.file)}"
    return f"line {line.number}{elsewhere} {obstacle.what}"
