"""What one player knows of another who plays."""

import math
from collections import deque
from dataclasses import dataclass, field
from functools import partial

from fxjit.sim._net.audit import Audit
from fxjit.sim._net.seats import Table
from fxjit.sim._net.wire import Play

_MOST_LEAD = 2**15 - 1
_UNKNOWN_LEAD = -(2**15)
STEADY_FRAMES = 20  # a lead counts once it has lasted so long: lost packets look like one


@dataclass(slots=True)
class Link:
    player: int
    phase: int
    life: int
    audit: Audit
    tick: int
    acked: int  # the end of what it holds of our rows
    confirmed: int
    heard: float | None = None
    serial: int = 0
    view: int = 0
    latency: float = math.inf  # in ticks
    leads: deque[int] = field(default_factory=partial(deque, maxlen=STEADY_FRAMES))
    table: Table = ()
    table_serial: int = 0

    def hear(self, play: Play, own_tick: int, now: float) -> None:
        serial, view, tick, lead, ack, confirmed, chain, _, _ = play
        self.serial, self.heard, self.view, self.tick = serial, now, view, tick
        self.acked, self.confirmed = tick + ack, tick + confirmed
        self.audit.hear(self.confirmed, chain)
        if lead != _UNKNOWN_LEAD:  # the two leads would cancel, were packets instant
            if (latency := (own_tick - tick + lead) / 2) != self.latency:
                self.latency = min(max(latency, 0), self.latency + 1 / 32)

    def lead_to_send(self, own_tick: int) -> int:
        """Once a frame."""
        self.leads.append(lead := own_tick - self.tick)
        return lead if self.serial and -_MOST_LEAD <= lead <= _MOST_LEAD else _UNKNOWN_LEAD

    def steady_lead(self, own_tick: int) -> float:
        latency = self.latency if self.latency < math.inf else 0
        return min([own_tick - self.tick, *self.leads]) - latency

    def silence(self, now: float) -> float:
        return 0 if self.heard is None else now - self.heard
