"""Snapshots, replays, desync reports, rollback and online play.

A state is a struct, a List, or a NamedTuple of FixedArrays, integer or bool ndarrays, Rngs and
other states.

`step(state, inputs)` is your function: it changes the state in place, and `inputs` is an int64
ndarray. Tick n is the state after n steps, so the inputs of tick n make tick n + 1.
"""

from fxjit import _api  # noqa: F401  # so that Numba knows what `load` returns
from fxjit.sim._broadcast import Broadcast
from fxjit.sim._checking import Report, sync_test
from fxjit.sim._differences import Difference, diff
from fxjit.sim._frames import ReplayError
from fxjit.sim._fresh import verify
from fxjit.sim._loading import Replay, load, loads
from fxjit.sim._net.keys import deal_keys
from fxjit.sim._net.peer import Event, Peer
from fxjit.sim._recorder import Recorder
from fxjit.sim._rollback import Rollback
from fxjit.sim._saving import dumps, save
from fxjit.sim._spectator import DesyncError, Spectator
from fxjit.sim._state import checksum, copy

__all__ = [
    "Broadcast",
    "DesyncError",
    "Difference",
    "Event",
    "Peer",
    "Recorder",
    "Replay",
    "ReplayError",
    "Report",
    "Rollback",
    "Spectator",
    "checksum",
    "copy",
    "deal_keys",
    "diff",
    "dumps",
    "load",
    "loads",
    "save",
    "sync_test",
    "verify",
]
