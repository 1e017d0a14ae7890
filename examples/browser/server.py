"""Runs the match, and sends it to each page. A seat that no page has taken is played by a bot.

A page gets its seat as JSON, and then the bytes of a broadcast. It sends `{"tick", "row"}` for each
order, and `{"ping"}`, which comes back so that it can tell how far to run ahead.
"""

import asyncio
import json
import mimetypes
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from examples.skirmish import game
from fxjit import sim

_TICK = 1 / 30  # seconds
_BOT_TICKS = 3600
_MOST_ORDERS = 64  # that wait


@dataclass(eq=False)
class Page:
    seat: int | None  # None if it only watches
    stream: sim.Broadcast
    send: Callable[[Any], object]
    orders: deque[tuple[int, list[int]]] = field(default_factory=deque)

    def hear(self, text: str | bytes) -> None:
        """Anything but an order or a ping is ignored."""
        with suppress(ValueError, RecursionError):
            match json.loads(text):
                case {"ping": int() | float() as sent}:
                    self.send(json.dumps({"pong": sent}))
                case {"tick": int(tick), "row": [int(x), int(y)]}:
                    if max(abs(x), abs(y)) < 2**63 and len(self.orders) < _MOST_ORDERS:
                        self.orders.append((tick, [x, y]))

    def row(self, tick: int) -> list[int]:
        """A late order counts at once, and the page then rolls back."""
        return self.orders.popleft()[1] if self.orders and self.orders[0][0] <= tick else []


class Match:
    def __init__(self, delay: float) -> None:
        self.delay, self.pages = delay, set[Page]()
        self.game = sim.Rollback(game.new_world(), game.step, game.PLAYERS, game.INPUT_SHAPE)
        self.bots = [game.orders(n, _BOT_TICKS) for n in range(game.PLAYERS)]
        self.advance()  # which compiles the step

    def advance(self) -> None:
        tick, seated = self.game.tick, {x.seat: x for x in self.pages}
        for seat, bot in enumerate(self.bots):
            row = seated[seat].row(tick) if seat in seated else bot[tick % _BOT_TICKS]
            self.game.add_input(seat, tick, row)
        self.game.advance()
        for page in self.pages:
            page.send(page.stream.read())

    async def attend(self, socket: ServerConnection) -> None:
        later = asyncio.get_running_loop().call_later
        seat = min({*range(game.PLAYERS)} - {x.seat for x in self.pages}, default=None)
        page = Page(
            seat, self.game.broadcast(), lambda x: later(self.delay, broadcast, [socket], x)
        )
        page.send(json.dumps({"seat": seat, "players": game.PLAYERS, "seconds": _TICK}))
        self.pages.add(page)
        try:
            with suppress(ConnectionClosed):
                async for text in socket:
                    later(self.delay, page.hear, text)
        finally:
            self.pages.remove(page)
            page.stream.close()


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

    match, clock = Match(delay), asyncio.get_running_loop().time
    async with serve(match.attend, host, port, process_request=respond, max_size=1024) as server:
        print(f"Open http://{host}:{next(iter(server.sockets)).getsockname()[1]}/", flush=True)
        for due in count(clock(), _TICK):
            await asyncio.sleep(due - clock())
            if match.pages:
                match.advance()
