"""Keeps packets that are played back from counting.

Each `Peer` is a *session*, with a random number. A packet counts only if it quotes its receiver's,
so it was made after the receiver was. Each has a serial, and counts only once.
"""

import secrets

SESSIONS_END = 2**31  # they count from 1, and 0 stands for one that is unknown
_WINDOW = 1024  # serials, by which a packet may be overtaken
_ALL = (1 << _WINDOW) - 1
_REMEMBERED = 64  # sessions of one seat


def new_session() -> int:
    return secrets.choice(range(1, SESSIONS_END))


class Contact:
    """The packets to and from one seat, whichever sessions sit there."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self.serial = 0  # of the last packet to it
        self.session = 0  # the last that has quoted ours
        # By session: the highest serial, and a bit for each below it that has yet to come.
        self._windows: dict[int, tuple[int, int]] = {}

    def is_new(self, session: int, serial: int) -> bool:
        """True only once for each packet."""
        windows = self._windows
        if session not in windows and len(windows) == _REMEMBERED:
            del windows[next(iter(windows))]
        highest, missing = windows.get(session, (0, 0))
        if (ahead := serial - highest) == 1 and not missing:
            windows[session] = serial, 0
        elif ahead > 0:
            ahead = min(ahead, _WINDOW)
            windows[session] = serial, (missing << ahead | (1 << ahead) - 2) & _ALL
        elif missing >> -ahead & 1:
            windows[session] = highest, missing ^ 1 << -ahead
        else:
            return False
        return True
