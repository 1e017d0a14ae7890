"""What one player knows of another who plays."""

from collections import deque
from dataclasses import dataclass, field
from functools import partial

from fxjit.sim._net.audit import Audit
from fxjit.sim._net.seats import Table
from fxjit.sim._net.wire import Header, Play

_MOST_LEAD = 2**15 - 1
_UNKNOWN_LEAD = -(2**15)
_AVERAGED = 16  # packets
_STEADY_FRAMES = 20  # a lead counts once it has lasted so long: lost packets look like one


@dataclass(slots=True)
class Link:
    player: int
    phase: int
    life: int
    session: int
    audit: Audit
    tick: int
    acked: int  # the end of what it holds of our rows
    confirmed: int
    heard: float | None = None
    serial: int = 0
    view: int = 0
    latency: float = 0  # in ticks, as a moving average
    samples: int = 0
    leads: deque[int] = field(default_factory=partial(deque, maxlen=_STEADY_FRAMES))
    table: Table = ()
    table_serial: int = 0

    def is_with(self, sender: Header) -> bool:
        return self.life == sender.life and self.session == sender.session

    def hear(self, serial: int, play: Play, own_tick: int, now: float) -> None:
        view, tick, lead, ack, confirmed, chain, _, _ = play
        self.serial, self.heard, self.view, self.tick = serial, now, view, tick
        self.acked, self.confirmed = tick + ack, tick + confirmed
        self.audit.hear(self.confirmed, chain)
        if lead != _UNKNOWN_LEAD:  # the two leads would cancel, were packets instant
            self.samples += self.samples < _AVERAGED
            self.latency += ((own_tick - tick + lead) / 2 - self.latency) / self.samples

    def lead_to_send(self, own_tick: int) -> int:
        """Once a frame."""
        self.leads.append(lead := own_tick - self.tick)
        return lead if self.serial and -_MOST_LEAD <= lead <= _MOST_LEAD else _UNKNOWN_LEAD

    def steady_lead(self, own_tick: int) -> float:
        """The least lead less the mean latency, so jitter can only lower it. A false lead is
        costly: whoever skips a frame for it becomes the slowest, and all the others follow."""
        return min([own_tick - self.tick, *self.leads]) - self.latency if self.samples else 0

    def silence(self, now: float) -> float:
        return 0 if self.heard is None else now - self.heard
