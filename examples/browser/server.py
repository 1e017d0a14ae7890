"""Runs the match in rounds, and sends it to each page. A bot plays each seat that no page has.

At each round a page gets `{"round", "players", "seconds"}` as JSON, and then the bytes of a
broadcast. It is told of its `{"seat", "token"}`, of a seat that is `{"free"}`, and of the
`{"winner"}`. It sends `{"tick", "row"}` for each order, `{"take": true}` for a free seat, and
`{"ping"}`, which comes back so that it can tell how far to run ahead. With `?token=` in its
address, it gets the seat back that it had, and any other page there is `{"replaced"}`.
"""

import asyncio
import json
import mimetypes
import secrets
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from time import monotonic
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np
from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from examples.skirmish import game
from fxjit import sim

TICK = 1 / 30  # seconds
ROUND_TICKS, PAUSE_TICKS = 3600, 150
KEPT_SECONDS = 10  # for which a seat waits for its page to come back
_MOST_ORDERS = 64  # that wait


class Wire:
    """Delays calls, and keeps their order whatever the clock's resolution."""

    def __init__(self, delay: float) -> None:
        self.delay, self.waiting = delay, deque[tuple[Callable[[Any], object], Any]]()

    def carry(self, receiver: Callable[[Any], object], message: Any) -> None:
        self.waiting.append((receiver, message))
        asyncio.get_running_loop().call_later(self.delay, self._deliver_oldest)

    def _deliver_oldest(self) -> None:
        receiver, message = self.waiting.popleft()
        receiver(message)


@dataclass(eq=False)
class Page:
    send: Callable[[Any], object]
    token: str
    stream: sim.Broadcast | None = None
    orders: deque[tuple[int, list[int]]] = field(default_factory=deque)

    def tell(self, **news: object) -> None:
        self.send(json.dumps(news))

    def row(self, tick: int) -> list[int]:
        """A late order counts at once, and the page then rolls back."""
        return self.orders.popleft()[1] if self.orders and self.orders[0][0] <= tick else []


class Match:
    def __init__(self) -> None:
        self.pages: dict[str, Page] = {}  # by token
        self.seats: dict[int, str] = {}  # the token of each that is taken
        self.left: dict[str, float] = {}  # when the pages of some of those went
        self.bots = [game.orders(n, ROUND_TICKS) for n in range(game.PLAYERS)]
        self.round, self.offered = 0, False
        self._begin_round()
        self.advance()  # which compiles the step

    def _begin_round(self) -> None:
        self.round, self.pause = self.round + 1, 0
        self.winner: int | None = None
        world = game.new_world(seed=self.round)
        self.game = sim.Rollback(world, game.step, game.PLAYERS, game.INPUT_SHAPE)
        for page in self.pages.values():
            self._show_round(page)
        for page in self.pages.values():
            self._seat(page)

    def _show_round(self, page: Page) -> None:
        page.orders.clear()
        page.tell(round=self.round, players=game.PLAYERS, seconds=TICK)
        page.stream = self.game.broadcast()
        page.send(page.stream.read())
        if self.pause:
            page.tell(winner=self.winner)

    def _armies(self) -> Any:
        return np.bincount(self.game.state.units.columns.team, minlength=game.PLAYERS)

    def _free_seat(self) -> int | None:
        """That of the largest army, if that is not beaten."""
        armies = self._armies()
        free = [n for n in range(game.PLAYERS) if n not in self.seats and armies[n]]
        return max(free, key=lambda n: armies[n], default=None)

    def _seat_of(self, page: Page) -> int | None:
        return next((n for n, token in self.seats.items() if token == page.token), None)

    def _seat(self, page: Page) -> None:
        if self._seat_of(page) is None and (seat := self._free_seat()) is not None:
            self.seats[seat] = page.token
        page.tell(seat=self._seat_of(page), token=page.token, free=self._free_seat() is not None)

    def join(self, send: Callable[[Any], object], token: str) -> Page:
        """A page that comes back may be quicker than the end of its old connection."""
        if old := self.pages.get(token):
            self.leave(old)
            old.tell(replaced=True)
        is_back = self.left.pop(token, None) is not None
        page = Page(send, token if is_back else secrets.token_urlsafe())
        self.pages[page.token] = page
        self._show_round(page)
        self._seat(page)
        return page

    def leave(self, page: Page) -> None:
        if self.pages.get(page.token) is not page:
            return
        del self.pages[page.token]
        if self._seat_of(page) is not None:
            self.left[page.token] = monotonic()
        if page.stream:
            page.stream.close()

    def hear(self, page: Page, text: str | bytes) -> None:
        """Anything else is ignored."""
        with suppress(ValueError, RecursionError):
            match json.loads(text):
                case {"ping": int() | float() as sent}:
                    page.tell(pong=sent)
                case {"take": True} if self.pages.get(page.token) is page:
                    self._seat(page)
                case {"tick": int(tick), "row": [int(x), int(y)]}:
                    is_soon = tick < self.game.tick + PAUSE_TICKS  # and not of the round before
                    if is_soon and max(abs(x), abs(y)) < 2**63 and len(page.orders) < _MOST_ORDERS:
                        page.orders.append((tick, [x, y]))

    def advance(self) -> None:
        self.left = {x: time for x, time in self.left.items() if monotonic() < time + KEPT_SECONDS}
        self.seats = {n: x for n, x in self.seats.items() if x in self.pages or x in self.left}
        if self.offered != (is_free := self._free_seat() is not None):
            self.offered = is_free
            self._tell_all(free=is_free)
        if not self.pause:
            self._play()
        elif self.pause == 1:
            self._begin_round()
        else:
            self.pause -= 1

    def _play(self) -> None:
        tick = self.game.tick
        for seat, bot in enumerate(self.bots):
            page = self.pages.get(self.seats.get(seat, ""))
            self.game.add_input(seat, tick, page.row(tick) if page else bot[tick])
        self.game.advance()
        for page in self.pages.values():
            if page.stream:
                page.send(page.stream.read())
        armies = self._armies()
        if np.count_nonzero(armies) < 2 or self.game.tick == ROUND_TICKS:
            largest = np.flatnonzero(armies == armies.max()).tolist()
            self.pause, self.winner = PAUSE_TICKS, largest[0] if len(largest) == 1 else None
            self._tell_all(winner=self.winner)

    def _tell_all(self, **news: object) -> None:
        for page in self.pages.values():
            page.tell(**news)


async def run(site: dict[str, bytes], host: str, port: int, delay: float) -> None:
    def respond(socket: ServerConnection, request: Request) -> Response | None:
        name, headers = urlsplit(request.path).path[1:] or "index.html", request.headers
        if name == "play":  # which another site's page may not do
            is_ours = all(
                urlsplit(x).netloc in headers.get_all("Host") for x in headers.get_all("Origin")
            )
            return None if is_ours else socket.respond(HTTPStatus.FORBIDDEN, "another origin\n")
        if name not in site:
            return socket.respond(HTTPStatus.NOT_FOUND, "no such file\n")
        kind = mimetypes.MimeTypes().guess_type(name)[0] or "application/octet-stream"
        return Response(
            200, "OK", Headers({"Content-Type": kind, "Connection": "close"}), site[name]
        )

    async def attend(socket: ServerConnection) -> None:
        assert socket.request
        (token, *_) = parse_qs(urlsplit(socket.request.path).query).get("token", [""])
        page = match.join(lambda x: wire.carry(lambda y: broadcast([socket], y), x), token)
        try:
            with suppress(ConnectionClosed):
                async for text in socket:
                    wire.carry(lambda x: match.hear(page, x), text)
        finally:
            match.leave(page)

    match, wire = Match(), Wire(delay)
    async with serve(attend, host, port, process_request=respond, max_size=1024) as server:
        print(f"Open http://{host}:{next(iter(server.sockets)).getsockname()[1]}/", flush=True)
        due = monotonic()
        while True:
            due = max(due + TICK, monotonic() - 1)  # after a stall, it makes up a second at most
            await asyncio.sleep(due - monotonic())
            if match.pages:
                match.advance()
