"""Keeps packets that are played back from counting.

Each `Peer` is a *session*, with a random number. A packet counts only if it quotes its receiver's,
so it was made after the receiver was. Each has a serial, and counts only once.
"""

import secrets

SESSIONS = range(1, 2**31)  # 0 stands for one that is unknown
_WINDOW = 1024  # serials, by which a packet may be overtaken
_ALL = (1 << _WINDOW) - 1
_REMEMBERED = 64  # sessions of one seat


def new_session() -> int:
    return secrets.choice(SESSIONS)


class Contact:
    """The packets to and from one seat, whichever sessions sit there."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self.serial = 0  # of the last packet to it
        self.session = 0  # the last that has quoted ours
        self._windows: dict[int, list[int]] = {}  # the highest serial, and a bit for each up to it

    def is_new(self, session: int, serial: int) -> bool:
        """True only once for each packet."""
        if (window := self._windows.get(session)) is None:
            if len(self._windows) == _REMEMBERED:
                del self._windows[next(iter(self._windows))]
            window = self._windows[session] = [0, 1]
        highest, seen = window
        if (ahead := serial - highest) > 0:
            window[:] = serial, (seen << ahead | 1) & _ALL if ahead < _WINDOW else 1
            return True
        if -ahead >= _WINDOW or seen >> -ahead & 1:
            return False
        window[1] = seen | 1 << -ahead
        return True
