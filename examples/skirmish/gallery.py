"""A spectator's process, and the player's end of the pipe to it."""

import time
from multiprocessing.connection import Connection
from typing import Any

from examples.skirmish import game
from fxjit import sim


class Gallery:
    """The spectator says when it comes, and hangs up when it leaves."""

    def __init__(self, pipe: Connection | None) -> None:
        self.pipe = pipe
        self.broadcast: sim.Broadcast | None = None

    def serve(self, rollback: sim.Rollback[game.World]) -> None:
        try:
            if self.pipe and self.pipe.poll():
                self.pipe.recv_bytes()
                self.broadcast = rollback.broadcast()
            if self.pipe and self.broadcast and (data := self.broadcast.read()):
                self.pipe.send_bytes(data)
        except (EOFError, ConnectionError):
            self.pipe = None
            if self.broadcast:
                self.broadcast.close()


def watch(pipe: Connection, confirmed: Any, ticks: int) -> None:
    """The middle third of the match. `advance` raises if a checksum differs."""
    while confirmed[0] < ticks // 3:
        time.sleep(0.005)
    spectator, seen = sim.Spectator(game.step), 0
    with pipe:
        try:
            pipe.send_bytes(b"may I watch?")
            while seen < ticks // 3:
                if spectator.advance():
                    seen += 1
                else:
                    spectator.receive(pipe.recv_bytes())
        except (EOFError, ConnectionError):
            print("the match ended before the spectator could leave", flush=True)
    print(f"a spectator checked {seen} ticks, up to tick {spectator.tick}", flush=True)
